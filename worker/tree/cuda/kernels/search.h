// Kernels that search histograms for splits. See block.h.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/cuda/kernels/category_order.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"
#include "worker/tree/split/category_splits.h"
#include "worker/tree/split/numeric_splits.h"

namespace muster {

// A score is not negative, so its bits sort as it does.
MUSTER_HOST_DEVICE Candidate Scoring(double score, int number) {
  return {std::bit_cast<uint64_t>(score), number};
}
MUSTER_HOST_DEVICE double ScoreOf(Candidate candidate) {
  return std::bit_cast<double>(candidate.key);
}

struct SearchRound {
  const SearchJob* jobs;
  const FeatureSlot* owned;
  int features;
  LeafFormulas formulas;
  SplitRecord* found;  // By job, then owned feature.
};

// A built node's job, and after it its sibling's if that comes from their parent.
struct SiblingJobs {
  int first;
  int count;
};

enum class SearchedBins {
  kUpToByte,  // Of a numeric feature: so few that shared memory holds them.
  kOverByte,
  kCategories,
};

// One block per pair of siblings and feature of one kind. It takes the built node's running totals
// and subtracts them from the parent's, so that each histogram is read once and written once.
template <SearchedBins kBins>
struct SearchKernel {
  static constexpr SearchedBins kSearched = kBins;
  static constexpr bool kCategorical = kBins == SearchedBins::kCategories;
  static constexpr const char* kName = kCategorical                       ? "search categories"
                                       : kBins == SearchedBins::kOverByte ? "search many bins"
                                                                          : "search";
  static constexpr int kThreads = kBins == SearchedBins::kUpToByte ? 64 : 256;
  static constexpr int kResidentBlocks = 640 / kThreads;
  struct Shared {
    // Copies, for a feature that fits.
    GradientSum sums[2][kByteBins];
    std::conditional_t<kCategorical, CategoryOrder<kThreads>, int64_t[kByteBins]> work;
  };

  SearchRound round;
  const SiblingJobs* pairs;
  const int* features;  // Indices into round.owned.
  int feature_count;
  // Scratch for numeric features of more than kByteBins: a block for each pair.
  int64_t* running_rows;
  size_t block_size;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const SiblingJobs pair = pairs[block.index() / feature_count];
    const int feature = features[block.index() % feature_count];
    const FeatureSlot slot = round.owned[feature];
    const SearchJob* jobs = round.jobs + pair.first;
    const GradientSum* bins = jobs[0].source + slot.offset;
    GradientSum* built = jobs[0].histogram + slot.offset;
    GradientSum* sibling = pair.count > 1 ? jobs[1].histogram + slot.offset : nullptr;

    const bool fits = kBins == SearchedBins::kUpToByte || slot.num_bins <= kByteBins;
    GradientSum* own_sums = fits ? shared.sums[0] : built;
    GradientSum* sibling_sums = fits ? shared.sums[1] : sibling;
    if (fits) {
      block.Phase([&](int thread) {
        GradientSum loaded[2][kByteBins / kThreads];
        MUSTER_UNROLL
        for (int first = 0; first < kByteBins; first += kThreads) {
          // Without a branch, so that the loads are all in flight at once.
          const int b = first + thread < slot.num_bins ? first + thread : 0;
          loaded[0][first / kThreads] = bins[b];
          loaded[1][first / kThreads] = (sibling != nullptr ? sibling : bins)[b];
        }
        MUSTER_UNROLL
        for (int first = 0; first < kByteBins; first += kThreads) {
          for (int i = 0; i < 2; ++i) shared.sums[i][first + thread] = loaded[i][first / kThreads];
        }
      });
    }
    RunningTotals<GradientSum>(
        block, slot.num_bins, [&](int b) { return fits ? own_sums[b] : bins[b]; },
        [&](int b, GradientSum sum) { own_sums[b] = sum; });
    ForEach(block, 0, slot.num_bins, [&](int b) {
      const GradientSum sum = built[b] = own_sums[b];
      if (sibling != nullptr) sibling[b] = sibling_sums[b] = sibling_sums[b] - sum;
    });

    MUSTER_DO_NOT_UNROLL
    for (int j = pair.first; j < pair.first + pair.count; ++j) {
      const SearchJob& job = round.jobs[j];
      const GradientSum* sums = j == pair.first ? own_sums : sibling_sums;
      const GradientSum header = job.Entry(0);
      const int64_t node_rows = RowCountOf(&header);
      const LeafFormulas formulas = round.formulas.Within(job.range);
      SplitRecord& record = round.found[static_cast<size_t>(j) * round.features + feature];
      if (!job.features.Has(slot.feature) || formulas.TooSmallToSplit(node_rows)) {
        ForEach(block, 0, 1, [&](int /*thread*/) { record = {}; });
      } else if constexpr (kCategorical) {
        SearchCategories(block, {slot, sums, node_rows, formulas}, shared.work, record);
      } else {
        const size_t scratch = block.index() / feature_count * block_size + slot.offset;
        SearchNumbers(block, slot, sums, fits ? shared.work : running_rows + scratch, node_rows,
                      formulas, record);
      }
    }
  }

  template <typename Block>
  MUSTER_HOST_DEVICE static void SearchNumbers(Block& block, const FeatureSlot& slot,
                                               const GradientSum* sums, int64_t* rows,
                                               int64_t node_rows, const LeafFormulas& formulas,
                                               SplitRecord& record) {
    const RowEstimate estimate({sums[slot.num_bins - 1], node_rows});
    RunningTotals<int64_t>(
        block, slot.num_bins,
        [&](int b) { return estimate(sums[b].hessian - (b > 0 ? sums[b - 1].hessian : 0)); },
        [&](int b, int64_t sum) { rows[b] = sum; });

    const NumericSplits splits(slot, sums, rows, node_rows);
    Local<Block, Candidate> candidates;
    block.Each([&](int thread) {
      Candidate& best = candidates[thread] = {};
      for (int c = thread; c < splits.Count(true) + splits.Count(false); c += kThreads) {
        const double score =
            formulas.clamped()
                ? splits.Score<true>(formulas, splits.Bin(c), splits.MissingLeft(c))
                : splits.Score<false>(formulas, splits.Bin(c), splits.MissingLeft(c));
        if (score > ScoreOf(best)) best = Scoring(score, c);
      }
    });
    const Candidate best = BestOf(block, candidates);
    ForEach(block, 0, 1, [&](int /*thread*/) {
      record = best.key > 0 ? splits.Record(best.number, ScoreOf(best)) : SplitRecord();
    });
  }

  template <typename Block>
  MUSTER_HOST_DEVICE static void SearchCategories(Block& block, const CategorySplits& splits,
                                                  CategoryOrder<kThreads>& order,
                                                  SplitRecord& record) {
    // Each thread's candidates come in the order of their numbers.
    Local<Block, SplitRecord> records;
    Local<Block, Candidate> candidates;
    const auto consider = [&](int thread, const SplitRecord& split, int number) {
      if (split.score > records[thread].score) {
        records[thread] = split;
        candidates[thread] = Scoring(split.score, number);
      }
    };
    block.Each([&](int thread) {
      records[thread] = {};
      candidates[thread] = {0, thread};
    });
    if (splits.is_one_against_rest()) {
      block.Each([&](int thread) {
        for (int bin = 1 + thread; bin < splits.num_bins(); bin += kThreads) {
          consider(thread, splits.One(bin), bin);
        }
      });
    } else {
      for (int high = 0; high < 2; ++high) {
        const SplitKind kind = high != 0 ? SplitKind::kHighCategories : SplitKind::kLowCategories;
        ForEach(block, 1, 1 + order.Find(block, splits, kind), [&](int length) {
          Side left{};
          splits.ForEachRun(order.bins, length, [&](int tried, Side side) {
            if (tried == length) left = side;
          });
          if (left.sum.hessian == 0) return;
          consider((length - 1) % kThreads, splits.Run(kind, length, left),
                   high * kMaxLeftCategories + length);
        });
      }
    }
    const Candidate best = BestOf(block, candidates);
    block.Each([&](int thread) {
      if (candidates[thread] == best) {
        record = records[thread];
      }
    });
  }
};

// One block per job. Writes the row count too, which the blocks above were all reading.
struct ChooseFeatureKernel {
  static constexpr char kName[] = "choose feature";
  static constexpr int kThreads = 128;
  using Shared = CategoryOrder<kThreads>;

  SearchRound round;
  SplitChoice* choices;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& order) const {
    const SplitRecord* records = round.found + size_t{block.index()} * round.features;
    const SearchJob& job = round.jobs[block.index()];
    // The owned features ascend, so the lowest index is the lowest feature.
    Local<Block, Candidate> candidates;
    block.Phase([&](int thread) {
      Candidate& best = candidates[thread] = {};
      for (int f = thread; f < round.features; f += kThreads) {
        if (records[f].score > ScoreOf(best)) best = Scoring(records[f].score, f);
      }
      if (thread == 0 && !job.is_complete()) *job.histogram = job.Entry(0);
    });
    const Candidate best = BestOf(block, candidates);
    const SplitRecord split = best.key > 0 ? records[best.number] : SplitRecord();
    int left_bins = 0;
    if (split.groups_categories()) {
      const FeatureSlot& slot = round.owned[best.number];
      order.Find(block,
                 {slot, job.histogram + slot.offset, RowCountOf(job.histogram), round.formulas},
                 split.kind);
      left_bins = split.bin;
    }
    SplitChoice& choice = choices[block.index()];
    ForEach(block, 0, kMaxLeftCategories, [&](int i) {
      if (i == 0) choice.split = split;
      choice.left_bins[i] = i < left_bins ? order.bins[i] : 0;
    });
  }
};

}  // namespace muster
