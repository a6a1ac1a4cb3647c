#include "worker/tree/fixed_point.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

namespace muster {
namespace {

using Counts = std::span<const int64_t, kExponents>;

constexpr int kNarrowBitsPerMean = 16;
// A narrow scale may leave one row in kBlurredShare with fewer than kBlurredUnits.
constexpr double kBlurredUnits = 16;
constexpr int64_t kBlurredShare = 256;

// 2^(exponent - 126), from its bits.
double MagnitudeBound(int exponent) {
  return std::bit_cast<double>(int64_t{exponent - 126 + 1023} << 52);
}

// At least the sum of the magnitudes, and at most twice it.
double SumBound(Counts counts) {
  double sum = 0;
  for (int e = 0; e < kExponents; ++e) sum += static_cast<double>(counts[e]) * MagnitudeBound(e);
  return sum;
}

// The power of two that brings `value` to [2^bits, 2^(bits + 1)).
double ScaleTo(double value, int bits) {
  return value > 0 ? std::ldexp(1.0, bits - std::ilogb(value)) : 1;
}

std::optional<double> NarrowScale(Counts counts) {
  int64_t nonzero = 0;
  for (int e = 1; e < kExponents; ++e) nonzero += counts[e];
  if (nonzero == 0) return 1;
  const double scale = ScaleTo(SumBound(counts) / static_cast<double>(nonzero), kNarrowBitsPerMean);
  if (SumBound(counts) * scale > 0x1p50) return std::nullopt;
  int64_t blurred = 0;
  for (int e = 1; e < kExponents; ++e) {
    const double units = MagnitudeBound(e) * scale;
    if (counts[e] > 0 && units > 0x1p30) return std::nullopt;
    if (units <= kBlurredUnits) blurred += counts[e];
  }
  if (blurred > nonzero / kBlurredShare) return std::nullopt;
  return scale;
}

// Takes the largest rows first.
int32_t RowsIn31Bits(Counts counts, double scale) {
  double room = INT32_MAX;
  double rows = 0;
  for (int e = kExponents - 1; e >= 0; --e) {
    if (counts[e] == 0) continue;
    const double units = std::max(1.0, MagnitudeBound(e) * scale);
    const double taken = std::min(static_cast<double>(counts[e]), std::floor(room / units));
    rows += taken;
    room -= taken * units;
    if (taken < static_cast<double>(counts[e])) break;
  }
  return static_cast<int32_t>(rows);
}

}  // namespace

absl::StatusOr<FixedPointScale> ChooseScale(const ExponentCounts& counts) {
  if (counts.gradient[kExponents - 1] > 0 || counts.hessian[kExponents - 1] > 0) {
    return absl::OutOfRangeError(
        "a gradient exceeds 3e38: rescale the labels or weights, or lower learning_rate");
  }
  const std::optional<double> gradient = NarrowScale(counts.gradient);
  const std::optional<double> hessian = NarrowScale(counts.hessian);
  if (gradient && hessian) {
    return FixedPointScale{
        *gradient, *hessian, /*narrow=*/true,
        std::min(RowsIn31Bits(counts.gradient, *gradient), RowsIn31Bits(counts.hessian, *hessian))};
  }
  return FixedPointScale{ScaleTo(SumBound(counts.gradient), 61),
                         ScaleTo(SumBound(counts.hessian), 61), /*narrow=*/false};
}

}  // namespace muster
