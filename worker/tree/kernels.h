// The work on rows and histograms that a device does for the grower.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/split.h"

namespace muster {

// The most nodes that one round expands. Wider rounds would save no time: the latency of their
// collectives is already small beside their work.
inline constexpr int kMaxRoundWidth = 256;

// Nodes are numbered as they are made: the root is 0, and a right child follows its left sibling.
struct RowSplit {
  int node;
  int left_child;
  int feature;
  BinTest test;
};

// A node that has not been split, and the leaf of the finished tree that its rows belong to.
struct LeafPart {
  int node;
  int leaf;
  double value;
};

struct BuildJob {
  int node;
  GradientSum* blocks;  // The block for owner 0.
};

// The node's histogram is `source`, less `minus` unless that is null. It is left in `histogram`,
// which may be `source`, unless the node is too small to split.
struct SearchJob {
  const GradientSum* source;
  const GradientSum* minus;
  GradientSum* histogram;

  MUSTER_HOST_DEVICE GradientSum Entry(size_t i) const {
    return minus != nullptr ? source[i] - minus[i] : source[i];
  }
};

// What is referred to outlives the kernels.
struct KernelInputs {
  const Shard& rows;
  const HistogramLayout& layout;
  Objective objective;
  SplitParams split;
  double starting_score;
};

// Holds one rank's rows, their scores and the node that each is in. Pointers are to the device's
// memory and spans to the host's. Calls are ordered on stream(), and may return before their work
// is done. Between two calls of SplitRows, and before FinishTree, the caller waits for the stream.
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual Stream stream() = 0;
  // The first failure of any earlier call. After one, results mean nothing.
  virtual absl::Status status() = 0;

  // Device memory that lives as long as this object.
  virtual absl::StatusOr<void*> Allocate(size_t bytes) = 0;
  // Makes room for downloads of up to `bytes`.
  virtual absl::Status ReserveDownload(size_t bytes) = 0;
  // The data as the host can read it, from when the stream has been waited for to the next call.
  virtual const void* Download(const void* data, size_t bytes) = 0;

  // Differentiates the loss at every row's score.
  virtual void ComputeGradients(ExponentCounts* counts) = 0;
  // Puts every row in the root.
  virtual void StartTree(const FixedPointScale& scale) = 0;
  virtual void SplitRows(std::span<const RowSplit> splits) = 0;
  // Writes each node's histogram (see HistogramLayout), its blocks `owner_stride` entries apart.
  // The nodes are the root, or children from the last SplitRows.
  virtual void BuildHistograms(std::span<const BuildJob> jobs, size_t owner_stride) = 0;
  // Writes the best split of each job's node over the features that this rank owns.
  virtual void FindSplits(std::span<const SearchJob> jobs, SplitRecord* best) = 0;
  // Adds each part's value to its rows' scores, and writes how many rows each leaf has here.
  virtual void FinishTree(std::span<const LeafPart> parts, int leaves, int64_t* leaf_rows) = 0;
};

}  // namespace muster
