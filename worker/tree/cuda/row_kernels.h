// Kernels over rows: gradients, partition and scores. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/block.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/objective.h"
#include "worker/tree/split.h"

namespace muster {

// Also puts every row in the root. `counts` starts at zero.
struct GradientKernel {
  static constexpr int kThreads = kExponents;
  static constexpr uint32_t kBlockRows = 16 * kThreads;
  struct Shared {
    uint32_t gradient[kExponents];
    uint32_t hessian[kExponents];
  };

  Objective objective;
  uint32_t rows;
  const double* scores;
  const double* labels;
  const double* weights;  // Null for none.
  Derivatives* derivatives;
  uint32_t* order;
  ExponentCounts* counts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    block.Phase([&](int thread) { shared.gradient[thread] = shared.hessian[thread] = 0; });
    block.Phase([&](int thread) {
      const uint32_t first = block.index() * kBlockRows;
      for (uint32_t row = first + thread; row < first + kBlockRows && row < rows; row += kThreads) {
        const Derivatives d = Differentiate(objective, scores[row], labels[row],
                                            weights != nullptr ? weights[row] : 1);
        derivatives[row] = d;
        order[row] = row;
        AtomicAdd(shared.gradient[ExponentOf(d.gradient)], 1);
        AtomicAdd(shared.hessian[ExponentOf(d.hessian)], 1);
      }
    });
    block.Phase([&](int e) {
      if (shared.gradient[e] != 0) AtomicAdd(counts->gradient[e], shared.gradient[e]);
      if (shared.hessian[e] != 0) AtomicAdd(counts->hessian[e], shared.hessian[e]);
    });
  }
};

// Blocks are dealt to the jobs of a launch in order: job j has those from jobs[j].first_block on.
template <typename Job>
struct JobList {
  const Job* jobs;
  int count;

  MUSTER_HOST_DEVICE int Find(uint32_t block) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (jobs[middle].first_block <= block ? low : high) = middle;
    }
    return low;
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
    const uint8_t* column;
    BinTest test;
  };

  JobList<Job> list;
  SideCounts* placed;  // By job; starts at zero.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const int index = list.Find(block.index());
    const Job job = list.jobs[index];
    const uint32_t first = (block.index() - job.first_block) * kBlockRows;
    block.Phase([&](int thread) {
      if (thread == 0) shared.here = {};
    });
    block.Phase([&](int thread) {
      for (uint32_t i = first + thread; i < first + kBlockRows && i < job.rows; i += kThreads) {
        const uint32_t row = job.from[i];
        if (job.test.GoesLeft(job.column[row])) {
          shared.rows[AtomicAdd(shared.here.left, 1)] = row;
        } else {
          shared.rows[kBlockRows - 1 - AtomicAdd(shared.here.right, 1)] = row;
        }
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

struct AddValuesKernel {
  static constexpr int kThreads = 256;
  static constexpr uint32_t kBlockRows = 8 * kThreads;
  struct Shared {};
  struct Job {
    uint32_t first_block;
    uint32_t rows;
    const uint32_t* order;
    double value;
  };

  JobList<Job> list;
  double* scores;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const Job job = list.jobs[list.Find(block.index())];
    const uint32_t first = (block.index() - job.first_block) * kBlockRows;
    block.Phase([&](int thread) {
      for (uint32_t i = first + thread; i < first + kBlockRows && i < job.rows; i += kThreads) {
        scores[job.order[i]] += job.value;
      }
    });
  }
};

}  // namespace muster
