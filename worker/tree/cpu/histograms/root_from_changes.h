#pragma once

#include <cstdint>
#include <vector>

#include "worker/tree/cpu/histograms/byte_tiles.h"
#include "worker/tree/cpu/histograms/root_bins.h"
#include "worker/tree/cpu/rows/gradients.h"

namespace muster {

// For a loss whose gradient is a sign: few rows change theirs from one tree to the next.
class RootFromChanges {
 public:
  // `bins` is the filled copy of `tiles`, and outlives the object.
  RootFromChanges(const ByteTiles& tiles, const uint8_t* bins, int64_t rows);

  // Valid until the next call. Unknown if the values are wide.
  RootBins Update(RowValues values);

 private:
  std::vector<ByteTiles::Strip> strips_;
  std::vector<PackedSum> counted_;  // By row: the value that `sums_` has for it.
  std::vector<GradientSum> sums_;
};

}  // namespace muster
