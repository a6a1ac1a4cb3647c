#include "worker/data/binner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace muster {
namespace {

constexpr int kGridBits = 10;

// Ordered as the magnitudes are.
int64_t MagnitudeBits(double value) {
  return std::bit_cast<int64_t>(value) & std::numeric_limits<int64_t>::max();
}

}  // namespace

inline int64_t Binner::Grid::Cell(double value) const {
  const int64_t steps = std::min(std::max(MagnitudeBits(value) >> shift, lowest), highest) - lowest;
  return cells_per_sign() + (steps ^ (std::bit_cast<int64_t>(value) >> 63));
}

Binner::Binner(const FeatureBins& bins) : bounds_(bins.upper_bounds) {
  missing_bin_ = bins.has_missing_bin ? bounds_.size()
                                      : std::ranges::lower_bound(bounds_, 0.0) - bounds_.begin();
  const auto finite = std::span(bins.upper_bounds).first(bounds_.size() - 1);
  std::vector<int64_t> magnitudes;
  for (const double bound : finite) {
    if (std::abs(bound) > kZeroBound) magnitudes.push_back(MagnitudeBits(bound));
  }
  if (!magnitudes.empty()) {
    const auto [least, most] = std::ranges::minmax(magnitudes);
    const int shift = std::bit_width(static_cast<uint64_t>(most - least) >> kGridBits);
    grid_ = {shift, least >> shift, most >> shift};
  }

  first_bins_.resize(2 * grid_.cells_per_sign());
  for (const double bound : finite) ++first_bins_[grid_.Cell(bound)];
  int bounds_below = 0;
  for (uint8_t& entry : first_bins_) {
    window_ = std::max(window_, entry + 1);
    bounds_below += std::exchange(entry, bounds_below);
  }
  bounds_.resize(bounds_.size() + window_, std::numeric_limits<double>::infinity());
}

void Binner::Bin(std::span<const double> values, uint8_t* out) const {
  constexpr int kLanes = 8;
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) BinSideBySide<kLanes>(&values[i], out + i);
  for (; i < values.size(); ++i) BinSideBySide<1>(&values[i], out + i);
}

// Binary searches without branches, several at once so that their loads overlap.
template <int kLanes>
void Binner::BinSideBySide(const double* values, uint8_t* out) const {
  const double* bounds = bounds_.data();
  std::array<const double*, kLanes> first;
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) first[i] = bounds + first_bins_[grid_.Cell(values[i])];
  for (size_t remaining = window_; remaining > 1; remaining -= remaining / 2) {
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) {
      const double* upper = first[i] + remaining / 2;
      first[i] = values[i] > upper[-1] ? upper : first[i];
    }
  }
  const uint8_t missing_bin = missing_bin_;
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) {
    const uint8_t bin = first[i] - bounds;
    out[i] = std::isnan(values[i]) ? missing_bin : bin;
  }
}

}  // namespace muster
