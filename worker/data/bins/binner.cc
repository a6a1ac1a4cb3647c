#include "worker/data/bins/binner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace muster {
namespace {

// A grid has up to 2^kGridBits cells for each bound.
constexpr int kGridBits = 2;
constexpr size_t kValuesPerCell = 8;  // At least.

// Ordered as the magnitudes are.
int64_t MagnitudeBits(double value) {
  return std::bit_cast<int64_t>(value) & std::numeric_limits<int64_t>::max();
}

}  // namespace

inline int64_t Binner::Grid::Cell(double value) const {
  const int64_t steps = std::min(std::max(MagnitudeBits(value) >> shift, lowest), highest) - lowest;
  return cells_per_sign() + (steps ^ (std::bit_cast<int64_t>(value) >> 63));
}

Binner::Binner(const FeatureBins& bins, size_t num_values) : bounds_(bins.upper_bounds) {
  if (bins.is_categorical()) {
    int bin = 0;
    for (const size_t code : bins.categories) {
      if (code >= first_bins_.size()) first_bins_.resize(code + 1);
      first_bins_[code] = ++bin;
    }
    return;
  }
  missing_bin_ = BinOfNumber(bins, std::numeric_limits<double>::quiet_NaN());
  LayGrid(std::span(bins.upper_bounds).first(bounds_.size() - 1), num_values);
}

void Binner::LayGrid(std::span<const double> finite_bounds, size_t num_values) {
  std::vector<int64_t> magnitudes;
  for (const double bound : finite_bounds) {
    if (std::abs(bound) > kZeroBound) magnitudes.push_back(MagnitudeBits(bound));
  }
  if (!magnitudes.empty()) {
    const auto [least, most] = std::ranges::minmax(magnitudes);
    const int cell_bits =
        std::bit_width(std::min(finite_bounds.size() << kGridBits, num_values / kValuesPerCell));
    const int shift = std::bit_width(static_cast<uint64_t>(most - least) >> cell_bits);
    grid_ = {shift, least >> shift, most >> shift};
  }

  first_bins_.resize(2 * grid_.cells_per_sign());
  for (const double bound : finite_bounds) ++first_bins_[grid_.Cell(bound)];
  int bounds_below = 0;
  for (uint16_t& entry : first_bins_) {
    window_ = std::max(window_, entry + 1);
    bounds_below += std::exchange(entry, bounds_below);
  }
  bounds_.resize(bounds_.size() + window_, std::numeric_limits<double>::infinity());
}

template <typename Index>
void Binner::Bin(std::span<const double> values, Index* out) const {
  if (bounds_.empty()) {
    const double num_codes = first_bins_.size();
    for (const double code : values) {
      *out++ =
          code > -1 && code < num_codes && num_codes > 0 ? first_bins_[static_cast<int>(code)] : 0;
    }
    return;
  }
  constexpr int kLanes = 8;
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) BinSideBySide<kLanes>(&values[i], out + i);
  for (; i < values.size(); ++i) BinSideBySide<1>(&values[i], out + i);
}

template void Binner::Bin(std::span<const double>, uint8_t*) const;
template void Binner::Bin(std::span<const double>, uint16_t*) const;

// Binary searches without branches, several at once so that their loads overlap.
template <int kLanes, typename Index>
void Binner::BinSideBySide(const double* values, Index* out) const {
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
  const Index missing_bin = missing_bin_;
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) {
    const Index bin = first[i] - bounds;
    out[i] = std::isnan(values[i]) ? missing_bin : bin;
  }
}

}  // namespace muster
