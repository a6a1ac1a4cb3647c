// Kernels that search histograms for splits. See block.h.
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/cuda/block.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"
#include "worker/tree/split.h"

namespace muster {

// One block per job and feature, one thread per bin.
struct SearchFeatureKernel {
  static constexpr int kThreads = kByteBins;
  struct Candidate {
    double score;
    int number;

    MUSTER_HOST_DEVICE bool Beats(const Candidate& other) const {
      return score > other.score || (score == other.score && number < other.number);
    }
  };
  struct Shared {
    GradientSum sums[kByteBins];
    int64_t rows[2][kByteBins];
    Candidate best[kThreads];
  };

  const SearchJob* jobs;
  const FeatureSlot* owned;
  int features;
  LeafFormulas formulas;
  SplitRecord* found;  // By job, then feature.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const SearchJob job = jobs[block.index() / features];
    const FeatureSlot slot = owned[block.index() % features];
    const GradientSum count = job.Entry(0);
    const int64_t node_rows = RowCountOf(&count);
    block.Phase([&](int b) {
      if (b >= slot.num_bins) return;
      job.histogram[slot.offset + b] = shared.sums[b] = job.Entry(slot.offset + b);
    });
    const RowEstimate estimate(node_rows, shared.sums[slot.num_bins - 1]);
    block.Phase([&](int b) {
      shared.rows[0][b] =
          b < slot.num_bins
              ? estimate(shared.sums[b].hessian - (b > 0 ? shared.sums[b - 1].hessian : 0))
              : 0;
    });
    RunningTotals(block, shared.rows);

    const FeatureSplits splits(shared.sums, shared.rows[0], slot.value_bins, slot.num_bins,
                               node_rows);
    block.Phase([&](int thread) {
      Candidate best{0, 0};
      for (int c = thread; c < splits.Count(true) + splits.Count(false); c += kThreads) {
        const double score = splits.Score(formulas, splits.Bin(c), splits.MissingLeft(c));
        if (score > best.score) best = {score, c};
      }
      shared.best[thread] = best;
    });
    KeepBest(block, shared.best);
    block.Phase([&](int thread) {
      if (thread != 0) return;
      const Candidate best = shared.best[0];
      found[block.index()] =
          best.score > 0 ? splits.Record(slot.feature, best.number, best.score) : SplitRecord();
    });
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
  SplitRecord* best;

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
      best[block.index()] = shared.best[0];
      const SearchJob job = jobs[block.index()];
      if (job.minus != nullptr || job.source != job.histogram) *job.histogram = job.Entry(0);
    });
  }
};

}  // namespace muster
