// Which rank builds and which searches each feature, and where its bins lie in a histogram.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"

namespace muster {

// A rank's coordinates in a rows x features mesh.
struct MeshPlace {
  int row_blocks = 1;
  int row_block = 0;
  int feature_blocks = 1;
  int feature_block = 0;
};

struct FeatureSlot {
  int feature;
  int value_bins;
  int num_bins;  // value_bins, or one more if the last holds the missing values.
  int owner;     // The row block whose rank searches this feature.
  int offset;    // Of its first bin in the owner's block.
};

// A node's histogram is one block of GradientSum per owner. A block starts with the node's row
// count, and each bin in it holds the sum of its feature's bins up to itself. All of that is linear
// in the rows, so blocks can be added across ranks and subtracted from their parent's.
class HistogramLayout {
 public:
  HistogramLayout(std::span<const FeatureBins> features, const MeshPlace& place);

  // The features of this rank's feature block, ascending. Those that cannot be split are left out.
  std::span<const FeatureSlot> built() const { return built_; }
  // Those of them that this rank searches.
  std::span<const FeatureSlot> owned() const { return owned_; }

  int owners() const { return owners_; }
  // Entries in a block. The same on every rank of the mesh.
  size_t block_size() const { return block_size_; }

 private:
  std::vector<FeatureSlot> built_;
  std::vector<FeatureSlot> owned_;
  int owners_;
  size_t block_size_ = 1;
};

MUSTER_HOST_DEVICE GradientSum RowCountEntry(int64_t rows) { return {rows, 0}; }
MUSTER_HOST_DEVICE int64_t RowCountOf(const GradientSum* block) { return block->gradient; }

}  // namespace muster
