// Grows one tree at a time, on any mesh and any device.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/grow/growth_plan.h"
#include "worker/tree/grow/histogram_pool.h"
#include "worker/tree/grow/mesh_device.h"
#include "worker/tree/grow/packed_exchange.h"
#include "worker/tree/grow/settled_tree.h"
#include "worker/tree/grow/split_tree.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/params.h"

namespace muster {

// Every rank of the mesh makes the same calls and gets the same trees. A round of growth costs one
// reduce-scatter of histograms along the row axis, one exchange of splits and one wait.
class Grower {
 public:
  // Everything referred to outlives the grower.
  struct Parts {
    const TrainParams& params;
    std::span<const FeatureBins> features;
    HistogramLayout& layout;
    GrowthPlan plan;
    MeshDevice device;
    bool on_gpu;
    bool weighted;  // Whether any rank's rows have weights.
  };

  static absl::StatusOr<Grower> Create(const Parts& parts);

  // Fits a tree to one output's gradients, and adds it to the scores of the rows in BagOf(round).
  // A tree without a split adds nothing.
  absl::StatusOr<Tree> Grow(int round, int output);
  Draw BagOf(int round) const;

  // For a loss with quantile leaves: the value of a leaf that holds every row.
  absl::StatusOr<double> QuantileOfAllRows();

  // The rounds of growth in all the trees so far.
  int64_t rounds() const { return rounds_; }

 private:
  // A node whose histogram is to be built, and its sibling if that comes from their parent's.
  struct Search {
    int built;
    int sibling = -1;
    GradientSum* parent = nullptr;
  };
  // The tree being grown.
  struct Growth {
    SplitTree tree;
    LeafFormulas formulas;
    uint64_t key;               // Of its random draws.
    std::vector<int> features;  // That its nodes draw from.
  };

  explicit Grower(const Parts& parts) : parts_(parts) {}

  absl::Status AllocateBuffers();
  absl::Status StartTree(int output, const Draw& bag);
  std::vector<int> ChooseFeatures(uint64_t key);
  std::vector<Search> ExpandNodes(Growth& growth, const SplitTree::Round& round);
  absl::Status SearchNodes(Growth& growth, std::span<const Search> searches);
  // Builds this rank's part of each histogram at `outgoing`, as [owner][node][block].
  void BuildForOwners(std::span<const BuildJob> builds, GradientSum* outgoing);
  // Leaves the sums over all row blocks in the jobs' blocks.
  absl::Status ExchangeBetweenCpus(std::span<const BuildJob> builds);
  // Leaves them in `incoming_`.
  absl::Status ExchangeBetweenGpus(std::span<const BuildJob> builds);
  absl::StatusOr<std::vector<SplitChoice>> ReduceSplits(size_t nodes);
  absl::StatusOr<Tree> FinishTree(const Growth& growth);
  absl::StatusOr<std::vector<double>> Quantiles(std::span<const LeafPart> parts, int leaves);

  Parts parts_;
  int caution_ = 1;
  HistogramPool pool_;
  FixedPointScale scale_;
  std::optional<PackedExchange> packed_;  // Between CPUs, with several row blocks.
  int64_t rounds_ = 0;

  // In the device's memory.
  ExponentCounts* exponents_ = nullptr;
  GradientSum* outgoing_ = nullptr;  // [chunk][owner][node][block]
  GradientSum* incoming_ = nullptr;  // [node][block]
  SplitChoice* own_splits_ = nullptr;
  SplitChoice* all_splits_ = nullptr;  // [rank][node]
  KeyCounts* key_counts_ = nullptr;
};

}  // namespace muster
