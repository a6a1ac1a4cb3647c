// Kernels over the rows of nodes: partition, residuals and scores. See block.h.
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/cuda/block.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/residuals.h"
#include "worker/tree/sampling.h"

namespace muster {

// A BinColumn in the GPU's memory.
struct DeviceColumn {
  Storage storage;
  int default_bin;
  uint32_t entries;  // Of `rows`.
  const uint8_t* bytes;
  const uint16_t* words;
  const uint32_t* rows;

  MUSTER_HOST_DEVICE int BinOf(uint32_t row) const {
    if (storage == Storage::kBytes) return bytes[row];
    if (storage == Storage::kWords) return words[row];
    const uint32_t entry = LastWhere(entries, [&](uint32_t i) { return rows[i] <= row; });
    return entries > 0 && rows[entry] == row ? words[entry] : default_bin;
  }
};

// How many of a node's rows have gone each way.
struct SideCounts {
  uint32_t left;
  uint32_t right;
};

// Copies each node's rows to the same range of the other order: left rows from the front and right
// rows from the back. Their order within a side is left to chance, since all sums are exact.
struct PartitionKernel {
  static constexpr int kThreads = 256;
  static constexpr uint32_t kBlockRows = 8 * kThreads;
  struct Shared {
    uint32_t rows[kBlockRows];  // Left rows from the front, right rows from the back.
    SideCounts here;
    SideCounts before;  // Placed by other blocks.
  };
  struct Job {
    uint32_t first_block;
    uint32_t rows;
    const uint32_t* from;
    uint32_t* to;
    const DeviceColumn* column;  // Null to send left the rows in the bag.
    BinRule rule;
  };

  JobList<Job> list;
  SideCounts* placed;  // By job; starts at zero.
  Draw bag;
  int64_t first_row;  // Of the shard, in the table.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const int index = list.Find(block.index());
    const Job& job = list.jobs[index];
    const uint32_t first = (block.index() - job.first_block) * kBlockRows;
    const bool by_bag = job.column == nullptr;
    const DeviceColumn column = by_bag ? DeviceColumn{} : *job.column;
    block.Phase([&](int thread) {
      if (thread == 0) shared.here = {};
    });
    ForEach<kThreads>(block, first, kBlockRows, job.rows, [&](uint32_t i) {
      const uint32_t row = job.from[i];
      if (by_bag ? bag.Has(first_row + row) : job.rule.GoesLeft(column.BinOf(row))) {
        shared.rows[AtomicAdd(shared.here.left, 1)] = row;
      } else {
        shared.rows[kBlockRows - 1 - AtomicAdd(shared.here.right, 1)] = row;
      }
    });
    block.Phase([&](int thread) {
      if (thread != 0) return;
      shared.before = {AtomicAdd(placed[index].left, shared.here.left),
                       AtomicAdd(placed[index].right, shared.here.right)};
    });
    block.Phase([&](int thread) {
      for (uint32_t i = thread; i < shared.here.left; i += kThreads) {
        job.to[shared.before.left + i] = shared.rows[i];
      }
      for (uint32_t i = thread; i < shared.here.right; i += kThreads) {
        job.to[job.rows - 1 - shared.before.right - i] = shared.rows[kBlockRows - 1 - i];
      }
    });
  }
};

// The rows of a LeafPart.
struct PartJob {
  static constexpr uint32_t kBlockRows = 2048;

  uint32_t first_block;
  uint32_t rows;
  const uint32_t* order;
  LeafPart part;
  KeyPrefixes prefixes;

  template <int kThreads, typename Block, typename Work>
  MUSTER_HOST_DEVICE void ForEachRow(Block& block, Work work) const {
    ForEach<kThreads>(block, (block.index() - first_block) * kBlockRows, kBlockRows, rows,
                      [&](uint32_t i) { work(order[i]); });
  }
};

struct AddValuesKernel {
  static constexpr int kThreads = 256;
  struct Shared {};

  JobList<PartJob> list;
  double* scores;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const PartJob job = list.jobs[list.Find(block.index())];
    job.ForEachRow<kThreads>(block, [&](uint32_t row) { scores[row] += job.part.value; });
  }
};

// `counts` start at zero.
struct CountResidualsKernel {
  static constexpr int kThreads = 256;
  using Shared = KeyCounts;

  JobList<PartJob> list;
  const double* labels;
  const double* scores;
  const Derivatives* derivatives;
  FixedPointScale scale;
  int bytes_known;
  KeyCounts* counts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const PartJob job = list.jobs[list.Find(block.index())];
    block.Phase([&](int byte) { shared.weights[0][byte] = shared.weights[1][byte] = 0; });
    job.ForEachRow<kThreads>(block, [&](uint32_t row) {
      const uint32_t key = ResidualKey(labels[row], scores[row]);
      for (int which = 0; which < 2; ++which) {
        if (!job.prefixes.Matches(which, key, bytes_known)) continue;
        AtomicAdd(shared.weights[which][NextKeyByte(key, bytes_known)],
                  Quantize(derivatives[row], scale).hessian);
      }
    });
    block.Phase([&](int byte) {
      for (int which = 0; which < 2; ++which) {
        const int64_t weight = shared.weights[which][byte];
        if (weight != 0) AtomicAdd(counts[job.part.leaf].weights[which][byte], weight);
      }
    });
  }
};

// Adds a tree to the scores of rows that took no part in growing it.
struct WalkTreeKernel {
  static constexpr int kThreads = 256;
  struct Shared {};
  struct Node {
    int split;  // -1 for a leaf.
    double value;
  };

  const RowSplit* splits;
  const Node* nodes;
  const DeviceColumn* columns;
  const uint32_t* order;  // Null for rows 0 to rows - 1.
  uint32_t rows;
  double* scores;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    ForEach<kThreads>(block, block.index() * kThreads, kThreads, rows, [&](uint32_t i) {
      const uint32_t row = order != nullptr ? order[i] : i;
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
