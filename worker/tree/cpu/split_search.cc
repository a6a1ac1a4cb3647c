#include "worker/tree/cpu/split_search.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/prefetch.h"
#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

constexpr size_t kTaskFeatures = 32;

// Most features cannot beat the best so far even with no limit on a leaf's size and no L1 penalty,
// and that takes a quarter of the time to show. It works in fixed-point units, which doubles hold
// exactly on a narrow scale.
class Screen {
 public:
  Screen(const SplitParams& params, const FixedPointScale& scale)
      : usable_(scale.narrow),
        l2_(params.lambda_l2 * scale.hessian),
        score_to_units_(scale.gradient * scale.gradient / scale.hessian * (1 - 0x1p-40)) {}

  // False only if no split of the feature scores more than `score`.
  [[gnu::always_inline]] bool MayBeat(double score, const GradientSum* sums,
                                      const FeatureSlot& slot) const {
    const GradientSum node = sums[slot.num_bins - 1];
    const GradientSum missing = node - sums[slot.value_bins - 1];
    if (!usable_ || score == 0) return true;
    const std::span values(sums, slot.value_bins);
    return MayBeat(score, values, node, {}) ||
           (missing != GradientSum{} && MayBeat(score, values, node, missing));
  }

 private:
  // For magnitudes below 2^51.
  [[gnu::always_inline]] static double Convert(int64_t units) {
    return std::bit_cast<double>(units + std::bit_cast<int64_t>(kRoundingShift)) - kRoundingShift;
  }

  [[gnu::always_inline]] bool MayBeat(double score, std::span<const GradientSum> sums,
                                      GradientSum node, GradientSum also_left) const {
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
      signs |= std::bit_cast<int64_t>(target * a * b - (left * left * b + right * right * a));
    }
    return signs < 0;
  }

  bool usable_;
  double l2_;
  double score_to_units_;
};

// Scores every candidate with missing values on one side, and returns the highest score.
[[gnu::always_inline]] inline double ScoreBins(const FeatureSplits splits,
                                               const LeafFormulas formulas, bool missing_left,
                                               double* scores) {
  // Scores are not negative, so they compare as integers, whose maximum is easier to vectorise.
  int64_t highest = 0;
  const int count = splits.Count(missing_left);
  for (int bin = 0; bin < count; ++bin) {
    scores[bin] = splits.Score(formulas, bin, missing_left);
    highest = std::max(highest, std::bit_cast<int64_t>(scores[bin]));
  }
  return std::bit_cast<double>(highest);
}

// Replaces `best` if the feature has a higher score.
MUSTER_VECTORIZED void SearchFeature(const SearchJob& job, int64_t node_rows,
                                     const FeatureSlot& slot, const LeafFormulas& formulas,
                                     const Screen& screen, SplitRecord& best) {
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

  if (!screen.MayBeat(best.score, sums, slot)) return;

  const RowEstimate estimate(node_rows, sums[bins - 1]);
  int64_t rows[kByteBins];
  int64_t running = rows[0] = estimate(sums[0].hessian);
#pragma omp simd reduction(inscan, + : running)
  for (int b = 1; b < bins; ++b) {
    running += estimate(sums[b].hessian - sums[b - 1].hessian);
#pragma omp scan inclusive(running)
    rows[b] = running;
  }

  const FeatureSplits splits(sums, rows, slot.value_bins, bins, node_rows);
  double missing_left[kByteBins];
  double missing_right[kByteBins];
  const double highest = std::max(ScoreBins(splits, formulas, true, missing_left),
                                  ScoreBins(splits, formulas, false, missing_right));
  if (highest <= best.score) return;
  int winner = 0;
  while ((splits.MissingLeft(winner) ? missing_left : missing_right)[splits.Bin(winner)] !=
         highest) {
    ++winner;
  }
  best = splits.Record(slot.feature, winner, highest);
}

}  // namespace

void SearchSplits(std::span<const SearchJob> jobs, std::span<const FeatureSlot> owned,
                  const SplitParams& params, const FixedPointScale& scale, SplitRecord* best) {
  const LeafFormulas formulas(params, scale);
  const Screen screen(params, scale);
  std::vector<int64_t> rows;
  for (const SearchJob& job : jobs) {
    *job.histogram = job.Entry(0);
    rows.push_back(RowCountOf(job.histogram));
  }
  // A task takes two jobs, since a node's histogram is mostly read again for its sibling's.
  const size_t runs = (owned.size() + kTaskFeatures - 1) / kTaskFeatures;
  const size_t pairs = (jobs.size() + 1) / 2;
  std::vector<SplitRecord> found(jobs.size() * runs);
  ParallelFor(pairs * runs, [&](size_t task, int /*thread*/) {
    const size_t run = task % runs;
    const size_t first_job = task / runs * 2;
    for (size_t job = first_job; job < std::min(first_job + 2, jobs.size()); ++job) {
      if (formulas.TooSmallToSplit(rows[job])) continue;
      SplitRecord record;
      for (size_t f = run * owned.size() / runs; f < (run + 1) * owned.size() / runs; ++f) {
        SearchFeature(jobs[job], rows[job], owned[f], formulas, screen, record);
      }
      found[job * runs + run] = record;
    }
  });
  std::fill_n(best, jobs.size(), SplitRecord());
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].Beats(best[i / runs])) best[i / runs] = found[i];
  }
}

}  // namespace muster
