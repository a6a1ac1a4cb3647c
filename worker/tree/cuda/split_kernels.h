// Kernels that search histograms for splits. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/block.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"
#include "worker/tree/split/category_splits.h"
#include "worker/tree/split/numeric_splits.h"

namespace muster {

// One block per job and feature.
struct SearchFeatureKernel {
  static constexpr int kThreads = 256;
  struct Candidate {
    double score;
    int number;

    MUSTER_HOST_DEVICE bool Beats(const Candidate& other) const {
      return score > other.score || (score == other.score && number < other.number);
    }
  };
  struct Shared {
    int64_t runs[2][kThreads];
    Candidate best[kThreads];
  };

  const SearchJob* jobs;
  const FeatureSlot* owned;
  int features;
  LeafFormulas formulas;
  size_t block_size;
  int64_t* running_rows;  // Scratch: a block for each job.
  SplitRecord* found;     // By job, then feature.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const SearchJob job = jobs[block.index() / features];
    const FeatureSlot slot = owned[block.index() % features];
    const LeafFormulas limited = formulas.Within(job.range);
    const GradientSum count = job.Entry(0);
    const int64_t node_rows = RowCountOf(&count);
    GradientSum* sums = job.histogram + slot.offset;
    if (!job.is_complete()) {
      ForEach<kThreads>(block, 0, slot.num_bins, slot.num_bins,
                        [&](uint32_t b) { sums[b] = job.Entry(slot.offset + b); });
    }
    const auto report = [&](auto find) {
      block.Phase([&](int thread) {
        if (thread == 0) found[block.index()] = find();
      });
    };
    if (!job.features.Has(slot.feature)) return report([] { return SplitRecord(); });
    if (slot.is_categorical()) {
      return report([&] { return CategorySplits(slot, sums, node_rows, limited).Best(); });
    }

    const RowEstimate estimate({sums[slot.num_bins - 1], node_rows});
    int64_t* rows = running_rows + block.index() / features * block_size + slot.offset;
    RunningTotals(
        block, shared.runs, slot.num_bins,
        [&](int b) { return estimate(sums[b].hessian - (b > 0 ? sums[b - 1].hessian : 0)); },
        [&](int b, int64_t sum, int64_t /*all*/) { rows[b] = sum; });

    const NumericSplits splits(slot, sums, rows, node_rows);
    block.Phase([&](int thread) {
      Candidate best{0, 0};
      for (int c = thread; c < splits.Count(true) + splits.Count(false); c += kThreads) {
        const double score =
            limited.clamped() ? splits.Score<true>(limited, splits.Bin(c), splits.MissingLeft(c))
                              : splits.Score<false>(limited, splits.Bin(c), splits.MissingLeft(c));
        if (score > best.score) best = {score, c};
      }
      shared.best[thread] = best;
    });
    KeepBest(block, shared.best);
    const Candidate best = shared.best[0];
    report([&] { return best.score > 0 ? splits.Record(best.number, best.score) : SplitRecord(); });
  }
};

// One block per job. Writes the row count too, which the blocks above were all reading.
struct ChooseFeatureKernel {
  static constexpr int kThreads = 64;
  struct Shared {
    SplitRecord best[kThreads];
  };

  const SearchJob* jobs;
  const SplitRecord* found;
  int features;
  const FeatureSlot* slots;
  LeafFormulas formulas;
  SplitChoice* best;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const SplitRecord* records = found + size_t{block.index()} * features;
    block.Phase([&](int thread) {
      SplitRecord record;
      for (int f = thread; f < features; f += kThreads) {
        if (records[f].Beats(record)) record = records[f];
      }
      shared.best[thread] = record;
    });
    KeepBest(block, shared.best);
    block.Phase([&](int thread) {
      if (thread != 0) return;
      const SearchJob job = jobs[block.index()];
      if (!job.is_complete()) *job.histogram = job.Entry(0);
      best[block.index()] = Choose(shared.best[0], slots, job.histogram, formulas);
    });
  }
};

}  // namespace muster
