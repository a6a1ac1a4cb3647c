#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cpu/histograms/byte_tiles.h"
#include "worker/tree/cpu/histograms/root_bins.h"
#include "worker/tree/cpu/rows/gradients.h"

namespace muster {

// For several classes: one vector addition puts a row in the roots of a whole group of outputs.
class RootsOfClasses {
 public:
  struct alignas(32) Group {
    PackedSum of[RowGradients::kOutputsAtOnce];
  };

  // `bins` is the filled copy of `tiles`, and outlives the object.
  RootsOfClasses(const ByteTiles& tiles, const uint8_t* bins, int64_t rows);

  // Builds the roots of outputs that are not yet quantized, on the scales that this rank's rows
  // suggest. Gives up if their values do not pack, or there are fewer than two.
  void Build(std::span<const RowGradients::Output> outputs);
  // For an output of the last group. Unknown if its scale has turned out to be another.
  RootBins Find(int output, const FixedPointScale& scale) const;

 private:
  void AddRun(int64_t first_row, std::span<const Group> run, std::span<const int64_t> magnitudes);

  std::vector<ByteTiles::Strip> strips_;
  int64_t rows_;
  std::vector<FixedPointScale> scales_;  // Of the outputs whose roots are built.
  std::vector<GradientSum> sums_;        // By column, bin and output.
  std::vector<Group> values_;            // Of a run of rows.
};

}  // namespace muster
