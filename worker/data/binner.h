// Values to bins, quickly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"

namespace muster {

// A value's sign and leading bits choose a cell of a grid, which leaves a few bounds to search.
class Binner {
 public:
  explicit Binner(const FeatureBins& bins);

  // Writes the bin of each value to `out`.
  void Bin(std::span<const double> values, uint8_t* out) const;

 private:
  struct Grid {
    int shift = 0;  // How many of a magnitude's low bits do not matter.
    int64_t lowest = 0;
    int64_t highest = 0;

    int64_t cells_per_sign() const { return highest - lowest + 1; }
    // Never falls as the value rises.
    int64_t Cell(double value) const;
  };

  template <int kLanes>
  void BinSideBySide(const double* values, uint8_t* out) const;

  Grid grid_;
  std::vector<uint8_t> first_bins_;  // By cell.
  int window_ = 1;                   // The most bins that one cell spans.
  std::vector<double> bounds_;       // Padded to hold the last window.
  uint8_t missing_bin_;
};

}  // namespace muster
