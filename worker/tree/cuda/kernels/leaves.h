// Kernels over the rows of a finished tree's leaves: residuals and scores. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/binned_tree.h"
#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/cuda/kernels/rows.h"
#include "worker/tree/eval/metric_terms.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/residuals.h"

namespace muster {

// The rows of a LeafPart.
struct PartJob {
  static constexpr uint32_t kBlockRows = 4096;

  uint32_t first_block;
  uint32_t position;  // Of its first row, counting through all the parts.
  RowList rows;
  LeafPart part;
  KeyPrefixes prefixes;

  // Calls work(i) for the block's share of the indices into `rows`.
  template <typename Block, typename Work>
  MUSTER_HOST_DEVICE void ForEachIndex(Block& block, Work work) const {
    const uint32_t first = (block.index() - first_block) * kBlockRows;
    ForEach(block, first, rows.count - first < kBlockRows ? rows.count : first + kBlockRows, work);
  }
};

// Scores are updated in two steps, because scattered writes are fast only within the L2 cache, and
// marks take a quarter of the scores' room. A row's mark is one more than the index of its job.
struct MarkLeavesKernel {
  static constexpr char kName[] = "mark leaves";
  static constexpr int kThreads = 512;
  static constexpr size_t kMaxJobs = UINT16_MAX;
  struct Shared {};

  JobList<PartJob> list;
  uint16_t* marks;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const int index = list.Find(block.index());
    const PartJob job = list.jobs[index];
    job.ForEachIndex(block, [&](uint32_t i) { marks[job.rows[i]] = index + 1; });
  }
};

// Leaves every mark at zero.
struct AddMarkedKernel {
  static constexpr char kName[] = "add scores";
  static constexpr int kThreads = 256;
  struct Shared {};

  const PartJob* jobs;
  uint32_t rows;
  uint16_t* marks;
  double* scores;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    ForEachInLaunch(block, rows, [&](uint32_t row) {
      const double score = scores[row];
      const int mark = marks[row];
      scores[row] = mark > 0 ? score + jobs[mark - 1].part.value : score;
      marks[row] = 0;
    });
  }
};

// `counts` start at zero.
struct CountResidualsKernel {
  static constexpr char kName[] = "residuals";
  static constexpr int kThreads = 256;
  struct Shared {
    uint32_t low[2][kThreads];
    uint32_t high[2][kThreads];
  };
  struct alignas(8) Residual {
    uint32_t key;
    float hessian;
  };

  JobList<PartJob> list;
  RowScores data;
  const Derivatives* derivatives;
  Residual* gathered;  // By position. Written when no byte is known, and read after that.
  double hessian_scale;
  int bytes_known;
  KeyCounts* counts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const PartJob job = list.jobs[list.Find(block.index())];
    block.Phase([&](int byte) {
      for (int which = 0; which < 2; ++which)
        shared.low[which][byte] = shared.high[which][byte] = 0;
    });
    job.ForEachIndex(block, [&](uint32_t i) {
      if (bytes_known == 0) {
        const uint32_t row = job.rows[i];
        gathered[job.position + i] = {ResidualKey(data.labels[row], data.scores[row]),
                                      derivatives[row].hessian};
      }
      const auto [key, hessian] = gathered[job.position + i];
      const int byte = NextKeyByte(key, bytes_known);
      MUSTER_UNROLL
      for (int which = 0; which < 2; ++which) {
        if (!job.prefixes.Matches(which, key, bytes_known)) continue;
        AtomicAdd(shared.low[which][byte], shared.high[which][byte],
                  QuantizeHessian<int64_t>(hessian, hessian_scale));
      }
    });
    block.Each([&](int byte) {
      for (int which = 0; which < 2; ++which) {
        const int64_t weight = JoinWords(shared.low[which][byte], shared.high[which][byte]);
        if (weight != 0) AtomicAdd(counts[job.part.leaf].weights[which][byte], weight);
      }
    });
  }
};

// Adds a tree to the scores of rows that took no part in growing it.
struct WalkTreeKernel {
  static constexpr char kName[] = "walk tree";
  static constexpr int kThreads = 256;
  struct Shared {};
  struct Node {
    int split;  // -1 for a leaf.
    double value;
  };

  const RowSplit* splits;
  const Node* nodes;
  const DeviceColumn* columns;
  RowList rows;
  double* scores;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    ForEachInLaunch(block, rows.count, [&](uint32_t i) {
      const uint32_t row = rows[i];
      Node node = nodes[0];
      while (node.split >= 0) {
        const RowSplit& split = splits[node.split];
        const bool left = split.rule.GoesLeft(columns[split.feature].BinOf(row));
        node = nodes[split.left_child + (left ? 0 : 1)];
      }
      scores[row] += node.value;
    });
  }
};

}  // namespace muster
