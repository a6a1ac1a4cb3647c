// The kernel that divides the rows of nodes between their children. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/binned_tree.h"
#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/cuda/kernels/rows.h"
#include "worker/tree/sampling.h"

namespace muster {

// How many of a node's rows have gone each way.
struct alignas(8) SideCounts {
  uint32_t left;
  uint32_t right;
};

// Copies each node's rows: left rows from the front of `to`, and right rows from the back. Blocks
// take their places as they come, since all sums are exact. Within a block the rows keep their
// order, so that neighbouring threads go on reading neighbouring memory.
struct PartitionKernel {
  static constexpr char kName[] = "partition";
  static constexpr int kThreads = 256;
  static constexpr int kResidentBlocks = 5;
  static constexpr int kThreadRows = 11;  // Odd, so that threads' runs start in different banks.
  static constexpr uint32_t kBlockRows = kThreadRows * kThreads;
  static constexpr uint32_t kGoesLeft = 1U << 31;  // A bit that no row number has.
  struct Shared {
    uint32_t rows[kBlockRows];
    SideCounts before;  // Placed by other blocks.
  };
  struct Job {
    uint32_t first_block;
    RowList from;
    uint32_t* to;
    DeviceColumn column;
    BinRule rule;
  };
  struct Run {
    uint32_t rows[kThreadRows];
  };

  JobList<Job> list;
  SideCounts* placed;  // By job; starts at zero.
  Draw bag;            // Unless it is everything, its rows go left, whatever the rule.
  int64_t first_row;   // Of the shard, in the table.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const int index = list.Find(block.index());
    const Job& job = list.jobs[index];
    const RowList from = job.from;
    const uint32_t first = (block.index() - job.first_block) * kBlockRows;
    const uint32_t count = from.count - first < kBlockRows ? from.count - first : kBlockRows;

    // Has no branch, so that a thread's loads are all in flight at once.
    const auto mark = [&](auto goes_left) {
      block.Phase([&](uint32_t thread) {
        Run run;
        MUSTER_UNROLL
        for (uint32_t k = 0; k < kThreadRows; ++k) {
          const uint32_t i = k * kThreads + thread;
          run.rows[k] = from[first + (i < count ? i : 0)];
        }
        MUSTER_UNROLL
        for (uint32_t& row : run.rows) row |= goes_left(row) ? kGoesLeft : 0;
        MUSTER_UNROLL
        for (uint32_t k = 0; k < kThreadRows; ++k) {
          const uint32_t i = k * kThreads + thread;
          shared.rows[i] = i < count ? run.rows[k] : 0;
        }
      });
    };
    if (!bag.is_everything()) {
      mark([&](uint32_t row) { return bag.Has(first_row + row); });
    } else if (job.column.storage == Storage::kBytes && job.rule.categories == 0) {
      mark([bytes = job.column.bytes, rule = job.rule.threshold](uint32_t row) {
        return rule.GoesLeft(bytes[row]);
      });
    } else {
      mark([&](uint32_t row) { return job.rule.GoesLeft(job.column.BinOf(row)); });
    }

    Local<Block, Run> runs;
    Local<Block, uint32_t> lefts_so_far;
    block.Each([&](int thread) {
      lefts_so_far[thread] = 0;
      MUSTER_UNROLL
      for (int k = 0; k < kThreadRows; ++k) {
        runs[thread].rows[k] = shared.rows[thread * kThreadRows + k];
        lefts_so_far[thread] += runs[thread].rows[k] / kGoesLeft;
      }
    });
    const uint32_t lefts = block.Scan(lefts_so_far);
    block.Phase([&](int thread) {
      if (thread == 0) {
        shared.before = {AtomicAdd(placed[index].left, lefts),
                         AtomicAdd(placed[index].right, count - lefts)};
      }
      uint32_t left_end = lefts_so_far[thread];
      uint32_t right_end = lefts + (thread + 1) * kThreadRows - left_end;
      MUSTER_UNROLL
      for (int k = kThreadRows - 1; k >= 0; --k) {
        const uint32_t row = runs[thread].rows[k];
        shared.rows[row >= kGoesLeft ? --left_end : --right_end] = row % kGoesLeft;
      }
    });
    uint32_t* const to = job.to;
    const uint32_t left_start = shared.before.left;
    const uint32_t right_start = from.count - shared.before.right - count;
    block.Each([&](int thread) {
      for (uint32_t i = thread; i < count; i += kThreads) {
        to[(i < lefts ? left_start : right_start) + i] = shared.rows[i];
      }
    });
  }
};

}  // namespace muster
