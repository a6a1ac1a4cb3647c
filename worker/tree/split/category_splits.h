#pragma once

#include <cstdint>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/split/leaf_formulas.h"
#include "worker/tree/split/split.h"

namespace muster {

// The candidate splits of one node on one categorical feature, by LightGBM's rules: with few
// categories, one against the rest; otherwise a run from either end of their order by mean
// gradient.
class CategorySplits {
 public:
  // sums[b] covers bins 0 to b.
  MUSTER_HOST_DEVICE CategorySplits(const FeatureSlot& slot, const GradientSum* sums,
                                    int64_t node_rows, const LeafFormulas& formulas)
      : slot_(slot),
        sums_(sums),
        node_{sums[slot.num_bins - 1], node_rows},
        estimate_(node_),
        formulas_(formulas) {}

  MUSTER_HOST_DEVICE int num_bins() const { return slot_.num_bins; }
  MUSTER_HOST_DEVICE bool is_one_against_rest() const {
    return slot_.num_bins <= formulas_.params().max_cat_to_onehot;
  }
  // For a bin from 1. Its score is 0 if it cannot be made; of equal scores the lowest bin wins.
  MUSTER_HOST_DEVICE SplitRecord One(int bin) const {
    return Split(formulas_, BinAlone(bin), SplitKind::kOneCategory, bin);
  }

  // A run takes the eligible bins by rising Key, and equal ones by their turn, which counts from 1.
  MUSTER_HOST_DEVICE int BinAt(SplitKind kind, int turn) const {
    return kind == SplitKind::kHighCategories ? slot_.num_bins - turn : turn;
  }
  MUSTER_HOST_DEVICE bool IsEligible(int bin) const {
    const Side side = BinAlone(bin);
    return (side.sum.hessian != 0 ? ToDouble(side.rows) : -1) >= formulas_.params().cat_smooth;
  }
  MUSTER_HOST_DEVICE double Key(SplitKind kind, int bin) const {
    const GradientSum sum = BinAlone(bin).sum;
    const double mean =
        formulas_.Gradient(sum) / (formulas_.Weight(sum) + formulas_.params().cat_smooth);
    return kind == SplitKind::kHighCategories ? -mean : mean;
  }
  MUSTER_HOST_DEVICE int most_in_a_run() const { return formulas_.params().max_cat_threshold; }
  MUSTER_HOST_DEVICE int LongestRun(int eligible) const {
    return most_in_a_run() < (eligible + 1) / 2 ? most_in_a_run() : (eligible + 1) / 2;
  }

  // Calls visit(length, left) for each run of up to `longest` of the ordered bins that is a
  // candidate.
  template <typename Visit>
  MUSTER_HOST_DEVICE void ForEachRun(const uint16_t* bins, int longest, Visit visit) const {
    const int group_rows = formulas_.params().min_data_per_group;
    Side left{};
    int64_t rows_at_last_try = 0;
    for (int length = 1; length <= longest; ++length) {
      const Side next = BinAlone(bins[length - 1]);
      left = {left.sum + next.sum, left.rows + next.rows};
      if (node_.rows - left.rows < group_rows) return;
      if (!formulas_.CanBeLeaf(left) || left.rows - rows_at_last_try < group_rows) continue;
      rows_at_last_try = left.rows;
      visit(length, left);
    }
  }
  // Of equal scores, low categories win, and then the shorter run.
  MUSTER_HOST_DEVICE SplitRecord Run(SplitKind kind, int length, Side left) const {
    return Split(formulas_.ForCategoryGroups(), left, kind, length);
  }

 private:
  MUSTER_HOST_DEVICE Side BinAlone(int bin) const {
    // By member, which a loop over bins can be vectorised on.
    const GradientSum sum{sums_[bin].gradient - sums_[bin - 1].gradient,
                          sums_[bin].hessian - sums_[bin - 1].hessian};
    return {sum, estimate_(sum.hessian)};
  }

  MUSTER_HOST_DEVICE SplitRecord Split(const LeafFormulas& formulas, Side left, SplitKind kind,
                                       int bin) const {
    const Side right{node_.sum - left.sum, node_.rows - left.rows};
    return {left.sum,      right.sum, formulas.PairScore(left, right, /*direction=*/0),
            slot_.feature, kind,      static_cast<uint16_t>(bin)};
  }

  FeatureSlot slot_;
  const GradientSum* sums_;
  Side node_;
  RowEstimate estimate_;
  LeafFormulas formulas_;
};

}  // namespace muster
