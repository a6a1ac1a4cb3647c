// Grows one tree at a time, on any mesh and any device.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/grown_tree.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/histogram_pool.h"
#include "worker/tree/kernels.h"
#include "worker/tree/params.h"
#include "worker/tree/split_tree.h"

namespace muster {

// Every rank of the mesh makes the same calls and gets the same trees. A round of growth costs one
// reduce-scatter of histograms along the row axis, one exchange of splits and one wait.
class Grower {
 public:
  // Everything referred to outlives the grower.
  struct Parts {
    const TrainParams& params;
    std::span<const FeatureBins> features;
    const HistogramLayout& layout;
    Kernels& kernels;
    Communicator& world;
    Communicator& rows;
  };

  static absl::StatusOr<Grower> Create(const Parts& parts);

  // Fits a tree to the gradients at the current scores, and adds it to them. A tree without a split
  // adds nothing.
  absl::StatusOr<GrownTree> Grow();

 private:
  // A node whose histogram is to be built, and its sibling if that comes from their parent's.
  struct Search {
    int built;
    int sibling = -1;
    GradientSum* parent = nullptr;
  };

  explicit Grower(const Parts& parts) : parts_(parts) {}

  absl::Status AllocateBuffers();
  absl::StatusOr<FixedPointScale> ComputeGradients();
  std::vector<Search> ExpandNodes(SplitTree& tree, const SplitTree::Round& round);
  absl::Status SearchNodes(SplitTree& tree, const LeafFormulas& formulas,
                           std::span<const Search> searches);
  absl::StatusOr<std::vector<SplitRecord>> ReduceSplits(size_t nodes);
  absl::Status AddToScores(const SplitTree& tree, GrownTree& grown);

  // Sums `count` integers along the row axis, and returns them in host memory.
  absl::StatusOr<const void*> SumOverRowBlocks(void* data, size_t count);
  absl::Status Wait();

  Parts parts_;
  int max_width_ = 0;  // Nodes expanded in a round.
  HistogramPool pool_;

  // In the device's memory.
  ExponentCounts* exponents_ = nullptr;
  GradientSum* outgoing_ = nullptr;  // [owner][node][block], and null with a single row block.
  GradientSum* incoming_ = nullptr;  // [node][block]
  SplitRecord* own_splits_ = nullptr;
  SplitRecord* all_splits_ = nullptr;  // [rank][node]
  int64_t* leaf_rows_ = nullptr;
};

}  // namespace muster
