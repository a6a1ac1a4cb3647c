// Values to bins, quickly.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"

namespace muster {

// A value's sign and leading bits choose a cell of a grid, which leaves a few bounds to search.
class Binner {
 public:
  // The fewer values it is for, the coarser the grid, which is then quicker to lay.
  explicit Binner(const FeatureBins& bins, size_t num_values = SIZE_MAX);

  // Writes the bin of each value to `out`, which is of uint8_t or uint16_t.
  template <typename Index>
  void Bin(std::span<const double> values, Index* out) const;

 private:
  struct Grid {
    int shift = 0;  // How many of a magnitude's low bits do not matter.
    int64_t lowest = 0;
    int64_t highest = 0;

    int64_t cells_per_sign() const { return highest - lowest + 1; }
    // Never falls as the value rises.
    int64_t Cell(double value) const;
  };

  void LayGrid(std::span<const double> finite_bounds, size_t num_values);

  template <int kLanes, typename Index>
  void BinSideBySide(const double* values, Index* out) const;

  Grid grid_;
  std::vector<uint16_t> first_bins_;  // By cell, or by a category's code.
  int window_ = 1;                    // The most bins that one cell spans.
  std::vector<double> bounds_;        // Padded to hold the last window. Empty for categories.
  int missing_bin_ = 0;
};

// The bin of one value of a feature that is not categorical, with nothing set up.
inline int BinOfNumber(const FeatureBins& bins, double value) {
  const std::vector<double>& bounds = bins.upper_bounds;
  if (std::isnan(value)) {
    if (bins.has_missing_bin) return static_cast<int>(bounds.size());
    value = 0;
  }
  size_t first = 0;
  for (size_t remaining = bounds.size(); remaining > 1; remaining -= remaining / 2) {
    first += (value > bounds[first + remaining / 2 - 1]) * (remaining / 2);
  }
  return static_cast<int>(first);
}

}  // namespace muster
