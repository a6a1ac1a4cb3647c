#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/histogram_layout.h"

namespace muster {

// Histograms are built from a row-major copy of the bins, a few features wide: one read gets a
// row's bins, and the histograms that they update stay in a core's cache or a block's shared
// memory.
struct FeatureTile {
  int first;      // Its features are HistogramLayout::built() from this one on.
  int width;      // How many.
  int stride;     // Bytes from row to row: a power of two, so that no row straddles a cache line.
  size_t offset;  // Of its first row in the copy.
};

class FeatureTiles {
 public:
  // Tiles of about equal width, up to `max_width`, with a stride of at least `min_stride`.
  FeatureTiles(int features, int64_t rows, int max_width, int min_stride);

  const std::vector<FeatureTile>& tiles() const { return tiles_; }
  size_t bytes() const { return bytes_; }

  // Writes the copy, of bytes() in all. Padding is left as it is.
  void Fill(const Shard& shard, std::span<const FeatureSlot> built, uint8_t* copy) const;

 private:
  std::vector<FeatureTile> tiles_;
  size_t bytes_ = 0;
};

}  // namespace muster
