// Which rank builds and which searches each feature, and where its bins lie in a histogram.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/sampling.h"

namespace muster {

// A rank's coordinates in a rows x features mesh.
struct MeshPlace {
  int row_blocks = 1;
  int row_block = 0;
  int feature_blocks = 1;
  int feature_block = 0;
};

struct FeatureSlot {
  int feature = 0;
  int num_bins = 0;    // 0 if this rank does not build the feature for this tree.
  int value_bins = 0;  // num_bins, or one less if the last holds missing values. 0 for categories.
  int monotone = 0;    // The sign that the slope must not oppose.
  int owner = 0;       // The row block whose rank searches this feature.
  int offset = 0;      // Of its first bin in the owner's block.

  MUSTER_HOST_DEVICE bool is_categorical() const { return value_bins == 0; }
};

// A node's histogram is one block of GradientSum per owner. A block starts with the node's row
// count, and each bin in it holds the sum of its feature's bins up to itself. All of that is linear
// in the rows, so blocks can be added across ranks and subtracted from their parent's. (A GPU
// exchanges plain bins, and sums them up as it searches.)
class HistogramLayout {
 public:
  // Both spans outlive the layout; `monotone` is by feature, or empty. The layout starts with every
  // feature chosen.
  HistogramLayout(std::span<const FeatureBins> features, std::span<const int> monotone,
                  const MeshPlace& place);

  // The features that can be split, and those of them in this rank's feature block.
  std::span<const int> usable() const { return usable_; }
  std::span<const int> held() const { return held_; }
  int owners() const { return place_.row_blocks; }
  // The most that block_size() can be. The same on every rank of the mesh.
  size_t capacity() const { return capacity_; }

  // Lays out only the drawn features, and deals them afresh to their owners.
  void ChooseFeatures(const Draw& draw);

  // By feature.
  std::span<const FeatureSlot> slots() const { return slots_; }
  // The chosen features that this rank holds, and those of them that it searches.
  std::span<const FeatureSlot> built() const { return built_; }
  std::span<const FeatureSlot> owned() const { return owned_; }
  // Entries in a block. The same on the ranks of a feature block.
  size_t block_size() const { return block_size_; }
  // The entries at the start of an owner's block that mean something.
  size_t used_by(int owner) const { return used_[owner]; }
  // Changes with each choice of features.
  int64_t version() const { return version_; }

 private:
  std::span<const FeatureBins> features_;
  std::span<const int> monotone_;
  MeshPlace place_;
  std::vector<int> usable_;
  std::vector<int> held_;
  size_t capacity_ = 1;

  std::vector<FeatureSlot> slots_;
  std::vector<FeatureSlot> built_;
  std::vector<FeatureSlot> owned_;
  std::vector<size_t> used_;  // By owner.
  size_t block_size_ = 1;
  int64_t version_ = 0;
};

MUSTER_HOST_DEVICE GradientSum RowCountEntry(int64_t rows) { return {rows, 0}; }
MUSTER_HOST_DEVICE int64_t RowCountOf(const GradientSum* block) { return block->gradient; }

}  // namespace muster
