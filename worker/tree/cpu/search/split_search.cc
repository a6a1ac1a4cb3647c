#include "worker/tree/cpu/search/split_search.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "worker/simd/vectorize.h"
#include "worker/tree/cpu/search/category_search.h"
#include "worker/tree/cpu/search/score_bounds.h"
#include "worker/tree/host_block.h"
#include "worker/tree/parallel.h"
#include "worker/tree/split/numeric_splits.h"

namespace muster {
namespace {

constexpr size_t kTaskBins = 32 * kByteBins;
// Features that are bounded together, and so still in the cache if they must be searched.
constexpr size_t kFeaturesAtOnce = 32;

// Scores every candidate with missing values on one side, and returns the highest score.
template <bool kClamped>
[[gnu::always_inline]] inline double ScoreBins(const NumericSplits splits,
                                               const LeafFormulas formulas, bool missing_left,
                                               double* __restrict scores) {
  // Scores are not negative, so they compare as integers, whose maximum is easier to vectorise.
  int64_t highest = 0;
  const int count = splits.Count(missing_left);
  for (int bin = 0; bin < count; ++bin) {
    scores[bin] = splits.Score<kClamped>(formulas, bin, missing_left);
    highest = std::max(highest, std::bit_cast<int64_t>(scores[bin]));
  }
  return std::bit_cast<double>(highest);
}

// A thread's room for one feature, by bin.
struct Scratch {
  std::vector<int64_t> rows;
  std::vector<double> missing_left;
  std::vector<double> missing_right;
};

// Replaces `best` if the feature has a split that beats it.
MUSTER_VECTORIZED void SearchNumeric(const FeatureSlot& slot, const GradientSum* sums,
                                     int64_t node_rows, const LeafFormulas& formulas,
                                     SplitRecord& best) {
  thread_local Scratch scratch;
  const int bins = slot.num_bins;
  if (std::ssize(scratch.rows) < bins) {
    scratch = {std::vector<int64_t>(bins), std::vector<double>(bins), std::vector<double>(bins)};
  }
  const RowEstimate estimate({sums[bins - 1], node_rows});
  int64_t* const rows = scratch.rows.data();
  int64_t running = rows[0] = estimate(sums[0].hessian);
#pragma omp simd reduction(inscan, + : running)
  for (int b = 1; b < bins; ++b) {
    running += estimate(sums[b].hessian - sums[b - 1].hessian);
#pragma omp scan inclusive(running)
    rows[b] = running;
  }

  const NumericSplits splits(slot, sums, rows, node_rows);
  double* const left = scratch.missing_left.data();
  double* const right = scratch.missing_right.data();
  const double highest = formulas.clamped()
                             ? std::max(ScoreBins<true>(splits, formulas, true, left),
                                        ScoreBins<true>(splits, formulas, false, right))
                             : std::max(ScoreBins<false>(splits, formulas, true, left),
                                        ScoreBins<false>(splits, formulas, false, right));
  if (!SplitRecord{.score = highest, .feature = slot.feature}.Beats(best)) return;
  int winner = 0;
  while ((splits.MissingLeft(winner) ? left : right)[splits.Bin(winner)] != highest) ++winner;
  best = splits.Record(winner, highest);
}

// A feature's totals in the wide form, valid until the thread's next call.
MUSTER_VECTORIZED const GradientSum* WideSums(const GradientSum* block, const FeatureSlot& slot) {
  if (!IsPacked(block)) return block + slot.offset;
  thread_local std::vector<GradientSum> room;
  const int bins = slot.num_bins;
  if (std::ssize(room) < bins) room.resize(bins);
  GradientSum* const wide = room.data();
  VisitSums(block, [&](const auto* sums) __attribute__((always_inline)) {
    sums += slot.offset;
#pragma omp simd
    for (int b = 0; b < bins; ++b) Deposit(sums[b], false, wide[b]);
  });
  return wide;
}

// Replaces `best` if one of up to kFeaturesAtOnce features has a split that beats it.
void SearchFeatures(const SearchJob& job, std::span<const FeatureSlot> slots,
                    const LeafFormulas& formulas, const FixedPointScale& scale, SplitRecord& best) {
  double bounds[kFeaturesAtOnce];
  CompleteAndBound(job, slots, formulas.params(), scale, bounds);
  const int64_t rows = RowsOfBlock(job.histogram);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!job.features.Has(slots[i].feature)) {
      bounds[i] = 0;
    } else if (slots[i].is_categorical()) {
      const SplitRecord split =
          BestCategorySplit({slots[i], WideSums(job.histogram, slots[i]), rows, formulas});
      if (split.Beats(best)) best = split;
    }
  }
  while (true) {
    double* const highest = std::max_element(bounds, bounds + slots.size());
    if (std::exchange(*highest, 0) <= best.score) return;
    const FeatureSlot& slot = slots[highest - bounds];
    SearchNumeric(slot, WideSums(job.histogram, slot), rows, formulas, best);
  }
}

}  // namespace

SplitSearch::SplitSearch(std::span<const SearchJob> jobs, const HistogramLayout& layout,
                         const LeafFormulas& formulas, const FixedPointScale& scale)
    : jobs_(jobs),
      layout_(layout),
      formulas_(formulas),
      scale_(scale),
      found_(jobs.size() * ThreadCount()) {
  for (size_t j = 0; j < jobs.size(); ++j) {
    if (jobs[j].minus == nullptr) {
      first_jobs_.push_back(j);
    } else {
      GradientSum* const block = jobs[j].histogram;
      StartBlock(block, RowsOfBlock(block) - RowsOfBlock(jobs[j].minus), IsPacked(block));
    }
  }
  first_jobs_.push_back(jobs.size());
}

void SplitSearch::Search(int built, std::span<const FeatureSlot> slots, int thread) {
  for (size_t j = first_jobs_[built]; j < first_jobs_[built + 1]; ++j) {
    if (formulas_.TooSmallToSplit(RowsOfBlock(jobs_[j].histogram))) continue;
    const LeafFormulas formulas = formulas_.Within(jobs_[j].range);
    SplitRecord best = found_[thread * jobs_.size() + j];
    for (size_t i = 0; i < slots.size(); i += kFeaturesAtOnce) {
      SearchFeatures(jobs_[j], slots.subspan(i, std::min(kFeaturesAtOnce, slots.size() - i)),
                     formulas, scale_, best);
    }
    found_[thread * jobs_.size() + j] = best;
  }
}

void SplitSearch::Finish(SplitChoice* best) const {
  for (size_t j = 0; j < jobs_.size(); ++j) {
    SplitRecord winner;
    for (size_t i = j; i < found_.size(); i += jobs_.size()) {
      if (found_[i].Beats(winner)) winner = found_[i];
    }
    best[j] = {winner};
    if (!winner.groups_categories()) continue;
    const FeatureSlot& slot = layout_.slots()[winner.feature];
    const GradientSum* block = jobs_[j].histogram;
    best[j] =
        ChooseCategories({slot, WideSums(block, slot), RowsOfBlock(block), formulas_}, winner);
  }
}

void SearchSplits(std::span<const SearchJob> jobs, const HistogramLayout& layout,
                  const LeafFormulas& formulas, const FixedPointScale& scale, SplitChoice* best) {
  SplitSearch search(jobs, layout, formulas, scale);
  const std::span<const FeatureSlot> owned = layout.owned();
  const size_t built = std::ranges::count(jobs, nullptr, &SearchJob::minus);
  const size_t runs = std::min(owned.size(), (layout.block_size() + kTaskBins - 1) / kTaskBins);
  ParallelFor(built * runs, [&](size_t task, int thread) {
    const size_t run = task % runs;
    search.Search(task / runs,
                  {owned.begin() + run * owned.size() / runs,
                   owned.begin() + (run + 1) * owned.size() / runs},
                  thread);
  });
  search.Finish(best);
}

}  // namespace muster
