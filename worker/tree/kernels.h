// The work on rows and histograms that a device does for the grower.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/eval/scored_rows.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/objective.h"
#include "worker/tree/residuals.h"
#include "worker/tree/sampling.h"
#include "worker/tree/split/leaf_formulas.h"

namespace muster {

// The most nodes that one round expands. Wider rounds would save no time: the latency of their
// collectives is already small beside their work.
inline constexpr int kMaxRoundWidth = 256;

struct BuildJob {
  int node;
  GradientSum* blocks;  // The block for owner 0.
};

// The node's histogram is `source`, less `minus` unless that is null. It is left in `histogram`,
// unless the node is too small to split. That is `source` itself, but for one just received from
// other GPUs. A job with a `minus` comes next after the one with that `source`.
struct SearchJob {
  const GradientSum* source;
  const GradientSum* minus;
  GradientSum* histogram;
  ValueRange range;
  Draw features;

  MUSTER_HOST_DEVICE bool is_complete() const { return minus == nullptr && source == histogram; }
  MUSTER_HOST_DEVICE GradientSum Entry(size_t i) const {
    return minus != nullptr ? source[i] - minus[i] : source[i];
  }
};

// What is referred to outlives the kernels.
struct KernelInputs {
  const Shard& rows;
  std::span<const double> weights;  // In place of the shard's. Empty for none.
  std::span<const FeatureBins> features;
  const HistogramLayout& layout;
  Loss loss;
  int max_leaves;
  int max_round_width;
};

// Holds one rank's rows, their scores and the node that each is in. Pointers are to the device's
// memory and spans to the host's. Calls are done in order, but may return before that, and leave a
// failure for the next call that has a status. After StartTree or SplitRows, nothing may come
// before the next Download but BuildHistograms, FindSplits and ReadyStream.
class Kernels {
 public:
  enum class Rows { kAll, kOutOfBag };
  enum class Lane { kMain, kBeside };

  virtual ~Kernels() = default;

  // Keeps a set's scores on the same device. The set outlives the result, and so does this object.
  virtual std::unique_ptr<ScoredRows> Score(const EvaluatedSet& set) = 0;
  // Device memory that lives as long as this object, and room for downloads. Called once, after
  // Score and before the rest.
  virtual absl::StatusOr<void*> Allocate(size_t bytes, size_t download_bytes) = 0;

  // A stream for a collective that is to follow the calls so far. Later calls follow one on the
  // main lane. They run beside one on the other, until the main lane is next asked for.
  virtual absl::StatusOr<Stream> ReadyStream(Lane lane) = 0;
  // Waits for all work. The host can read the data until the next download.
  virtual absl::StatusOr<const void*> Download(const void* data, size_t bytes) = 0;

  // Differentiates the loss by one output's scores, which the next tree is then for. The outputs
  // of a boosting round come in order, and all see the scores as they were when it began.
  virtual void ComputeGradients(int output, ExponentCounts* counts) = 0;
  // Puts in the root the rows whose numbers in the table are in `bag`, and takes up the layout's
  // choice of features.
  virtual void StartTree(const FixedPointScale& scale, const Draw& bag) = 0;
  virtual void SplitRows(std::span<const RowSplit> splits) = 0;
  // Writes each node's histogram (see HistogramLayout), its blocks `owner_stride` entries apart.
  // The nodes are the root, or children from the last SplitRows. A device may leave the running
  // totals for FindSplits to take, and with a single owner all of the work. For the CPU's
  // blocks, see host_block.h.
  virtual void BuildHistograms(std::span<const BuildJob> jobs, size_t owner_stride) = 0;
  // Writes the best split of each job's node over the features that this rank owns. The jobs
  // without a `minus` are for the nodes just built, in that order.
  virtual void FindSplits(std::span<const SearchJob> jobs, const LeafFormulas& formulas,
                          SplitChoice* best) = 0;
  // Writes counts for each leaf. Called with 0, 1, 2 and 3 bytes known, on the same parts.
  virtual void CountResiduals(std::span<const LeafPart> parts, std::span<const KeyPrefixes> leaves,
                              int bytes_known, KeyCounts* counts) = 0;
  // Adds each part's value to its rows' scores.
  virtual void AddLeaves(std::span<const LeafPart> parts) = 0;
  // This rank's rows in a node that has not been split.
  virtual int64_t CountRows(int node) const = 0;
  // Adds a tree to the scores of all rows, or after AddLeaves of those that it left out.
  virtual void AddTree(int output, const BinnedTree& tree, Rows rows) = 0;
};

}  // namespace muster
