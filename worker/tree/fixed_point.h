// Gradients and hessians as integers, whose sums do not depend on the order of the rows.
#pragma once

#include <bit>
#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/tree/objective.h"
#include "worker/tree/portable_math.h"

namespace muster {

struct alignas(16) GradientSum {
  int64_t gradient;
  int64_t hessian;

  MUSTER_HOST_DEVICE friend GradientSum operator+(GradientSum a, GradientSum b) {
    return {a.gradient + b.gradient, a.hessian + b.hessian};
  }
  MUSTER_HOST_DEVICE friend GradientSum operator-(GradientSum a, GradientSum b) {
    return {a.gradient - b.gradient, a.hessian - b.hessian};
  }
  friend bool operator==(GradientSum, GradientSum) = default;
};

// Units per 1.0, for one tree. Both are powers of two, and no sum over rows can overflow.
struct FixedPointScale {
  double gradient = 1;
  double hessian = 1;
  // Every row's values fit 32 bits, so a kernel may add a gradient and a hessian in one word, and
  // every sum is below 2^51, so a double holds it exactly.
  bool narrow = false;
  // The magnitudes of any this many rows add up to less than 2^31.
  int32_t rows_in_31_bits = 0;
};

template <typename Int>
MUSTER_HOST_DEVICE Int QuantizeGradient(float gradient, double scale) {
  // Rounds values past 2^51 correctly too: a float has no low bits to lose there.
  return static_cast<Int>((gradient * scale + kRoundingShift) - kRoundingShift);
}

// A positive hessian stays positive, so a positive sum proves that a leaf holds rows.
template <typename Int>
MUSTER_HOST_DEVICE Int QuantizeHessian(float hessian, double scale) {
  const Int units = QuantizeGradient<Int>(hessian, scale);
  const Int least = hessian > 0 ? 1 : 0;
  return units > least ? units : least;
}

MUSTER_HOST_DEVICE GradientSum Quantize(Derivatives row, const FixedPointScale& scale) {
  return {QuantizeGradient<int64_t>(row.gradient, scale.gradient),
          QuantizeHessian<int64_t>(row.hessian, scale.hessian)};
}

inline constexpr int kExponents = 256;

// A float's biased exponent e: its magnitude is below 2^(e - 126). 0 for zero, 255 if not finite.
MUSTER_HOST_DEVICE int ExponentOf(float value) {
  return static_cast<int>(std::bit_cast<uint32_t>(value) >> 23) & (kExponents - 1);
}

// How many rows have each exponent.
struct ExponentCounts {
  int64_t gradient[kExponents];
  int64_t hessian[kExponents];
};

// Given the counts over all rows: a narrow scale, about 2^16 units to the mean magnitude, unless
// that would blur the small values or overflow on the large ones; then the finest that cannot
// overflow 64 bits. OUT_OF_RANGE if a value is not finite.
absl::StatusOr<FixedPointScale> ChooseScale(const ExponentCounts& counts);

}  // namespace muster
