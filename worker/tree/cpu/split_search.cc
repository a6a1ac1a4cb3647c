#include "worker/tree/cpu/split_search.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "worker/tree/cpu/category_search.h"
#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/prefetch.h"
#include "worker/tree/cpu/vectorize.h"
#include "worker/tree/split/numeric_splits.h"

namespace muster {
namespace {

constexpr size_t kTaskBins = 32 * kByteBins;

// Most features cannot beat the best so far even with looser limits on a leaf and no L1 penalty,
// and that takes a quarter of the time to show. It works in fixed-point units, which doubles hold
// exactly on a narrow scale.
class Screen {
 public:
  Screen(const SplitParams& params, const FixedPointScale& scale)
      : usable_(scale.narrow),
        min_rows_(params.min_data_in_leaf),
        l2_(params.lambda_l2 * scale.hessian),
        score_to_units_(scale.gradient * scale.gradient / scale.hessian * (1 - 0x1p-40)) {}

  // False only if no split of the feature scores `score` or more, and more than 0.
  [[gnu::always_inline]] bool MayBeat(double score, const GradientSum* sums,
                                      const FeatureSlot& slot, double units_per_row) const {
    if (!usable_) return true;
    const GradientSum node = sums[slot.num_bins - 1];
    const GradientSum missing = node - sums[slot.value_bins - 1];
    // RowEstimate rounds each bin, which can give a side half a row for each.
    const double least_hessian = (min_rows_ - 0.501 * slot.num_bins) * units_per_row;
    const std::span values(sums, slot.value_bins);
    return MayBeat(score, values, node, {}, least_hessian) ||
           (missing != GradientSum{} && MayBeat(score, values, node, missing, least_hessian));
  }

 private:
  // For magnitudes below 2^51.
  [[gnu::always_inline]] static double Convert(int64_t units) {
    return std::bit_cast<double>(units + std::bit_cast<int64_t>(kRoundingShift)) - kRoundingShift;
  }

  [[gnu::always_inline]] bool MayBeat(double score, std::span<const GradientSum> sums,
                                      GradientSum node, GradientSum also_left,
                                      double least_hessian) const {
    const double target = score * score_to_units_;
    const double gradient = Convert(node.gradient);
    const double hessian = Convert(node.hessian);
    int64_t signs = 0;
    for (const GradientSum& sum : sums) {
      const double left = Convert(sum.gradient + also_left.gradient);
      const double left_hessian = Convert(sum.hessian + also_left.hessian);
      const double right = gradient - left;
      const double a = left_hessian + l2_;
      const double b = (hessian - left_hessian) + l2_;
      const double slack = target * a * b - (left * left * b + right * right * a);
      const double lighter = std::min(left_hessian, hessian - left_hessian);
      signs |= std::bit_cast<int64_t>(slack) & ~std::bit_cast<int64_t>(lighter - least_hessian);
    }
    return signs < 0;
  }

  bool usable_;
  double min_rows_;
  double l2_;
  double score_to_units_;
};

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

[[gnu::always_inline]] inline const GradientSum* CompleteHistogram(const SearchJob& job,
                                                                   const FeatureSlot& slot) {
  const int bins = slot.num_bins;
  GradientSum* sums = job.histogram + slot.offset;
  const GradientSum* source = job.source + slot.offset;
  if (job.minus != nullptr) {
    const GradientSum* minus = job.minus + slot.offset;
#pragma omp simd
    for (int b = 0; b < bins; ++b) {
      sums[b].gradient = source[b].gradient - minus[b].gradient;
      sums[b].hessian = source[b].hessian - minus[b].hessian;
    }
  } else if (source != sums) {
    std::copy_n(source, bins, sums);
  }

  Prefetch(source + bins, bins * sizeof(GradientSum));  // The next feature.

  return sums;
}

MUSTER_VECTORIZED SplitRecord SearchFeatures(const SearchJob& job,
                                             std::span<const FeatureSlot> slots,
                                             const LeafFormulas& formulas, const Screen& screen,
                                             SplitRecord best) {
  const int64_t node_rows = RowCountOf(job.histogram);
  const double per_row = 1 / ToDouble(node_rows);
  for (const FeatureSlot& slot : slots) {
    const GradientSum* sums = CompleteHistogram(job, slot);
    if (!job.features.Has(slot.feature)) continue;
    if (slot.is_categorical()) {
      const SplitRecord split = BestCategorySplit({slot, sums, node_rows, formulas});
      if (split.Beats(best)) best = split;
    } else if (screen.MayBeat(best.score, sums, slot,
                              ToDouble(sums[slot.num_bins - 1].hessian) * per_row)) {
      SearchNumeric(slot, sums, node_rows, formulas, best);
    }
  }
  return best;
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
    *jobs[j].histogram = jobs[j].Entry(0);
    if (jobs[j].minus == nullptr) first_jobs_.push_back(j);
  }
  first_jobs_.push_back(jobs.size());
}

void SplitSearch::Search(int built, std::span<const FeatureSlot> slots, int thread) {
  const Screen screen(formulas_.params(), scale_);
  for (size_t j = first_jobs_[built]; j < first_jobs_[built + 1]; ++j) {
    if (formulas_.TooSmallToSplit(RowCountOf(jobs_[j].histogram))) continue;
    // The better the split to beat, the more features the screen dismisses.
    SplitRecord& best = found_[thread * jobs_.size() + j];
    best = SearchFeatures(jobs_[j], slots, formulas_.Within(jobs_[j].range), screen, best);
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
    best[j] = ChooseCategories({slot, block + slot.offset, RowCountOf(block), formulas_}, winner);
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
