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

  MUSTER_HOST_DEVICE SplitRecord Best() const {
    SplitRecord best;
    if (slot_.num_bins <= formulas_.params().max_cat_to_onehot) {
      for (int bin = 1; bin < slot_.num_bins; ++bin) {
        Consider(formulas_, BinAlone(bin), SplitKind::kOneCategory, bin, best);
      }
    } else {
      ConsiderRuns(SplitKind::kLowCategories, best);
      ConsiderRuns(SplitKind::kHighCategories, best);
    }
    return best;
  }

  // Writes the bins that may go left in a split of that kind, in the order in which they do, and
  // returns how many they are.
  MUSTER_HOST_DEVICE int Order(SplitKind kind, uint16_t (&bins)[kMaxLeftCategories]) const {
    const SplitParams& params = formulas_.params();
    const bool high = kind == SplitKind::kHighCategories;
    double keys[kMaxLeftCategories];
    int eligible = 0;
    int kept = 0;
    for (int i = 1; i < slot_.num_bins; ++i) {
      const int bin = high ? slot_.num_bins - i : i;
      const Side side = BinAlone(bin);
      if (static_cast<double>(side.rows) < params.cat_smooth || side.sum.hessian == 0) continue;
      ++eligible;
      const double mean =
          formulas_.Gradient(side.sum) / (formulas_.Weight(side.sum) + params.cat_smooth);
      const double key = high ? -mean : mean;
      if (kept == params.max_cat_threshold && key >= keys[kept - 1]) continue;
      int place = kept < params.max_cat_threshold ? kept++ : kept - 1;
      for (; place > 0 && key < keys[place - 1]; --place) {
        keys[place] = keys[place - 1];
        bins[place] = bins[place - 1];
      }
      keys[place] = key;
      bins[place] = static_cast<uint16_t>(bin);
    }
    return kept < (eligible + 1) / 2 ? kept : (eligible + 1) / 2;
  }

 private:
  MUSTER_HOST_DEVICE Side BinAlone(int bin) const {
    const GradientSum sum = sums_[bin] - sums_[bin - 1];
    return {sum, estimate_(sum.hessian)};
  }

  MUSTER_HOST_DEVICE void Consider(const LeafFormulas& formulas, Side left, SplitKind kind, int bin,
                                   SplitRecord& best) const {
    const Side right{node_.sum - left.sum, node_.rows - left.rows};
    const double score = formulas.PairScore(left, right, /*direction=*/0);
    if (score <= best.score) return;
    best = {left.sum, right.sum, score, slot_.feature, kind, static_cast<uint16_t>(bin)};
  }

  MUSTER_HOST_DEVICE void ConsiderRuns(SplitKind kind, SplitRecord& best) const {
    const LeafFormulas formulas = formulas_.ForCategoryGroups();
    const int group_rows = formulas.params().min_data_per_group;
    uint16_t bins[kMaxLeftCategories];
    const int longest = Order(kind, bins);
    Side left{};
    int64_t rows_at_last_try = 0;
    for (int length = 1; length <= longest; ++length) {
      const Side next = BinAlone(bins[length - 1]);
      left = {left.sum + next.sum, left.rows + next.rows};
      if (node_.rows - left.rows < group_rows) return;
      if (!formulas.CanBeLeaf(left) || left.rows - rows_at_last_try < group_rows) continue;
      rows_at_last_try = left.rows;
      Consider(formulas, left, kind, length, best);
    }
  }

  FeatureSlot slot_;
  const GradientSum* sums_;
  Side node_;
  RowEstimate estimate_;
  LeafFormulas formulas_;
};

// Completes a node's winning split from its histogram block. `slots` are by feature.
MUSTER_HOST_DEVICE SplitChoice Choose(const SplitRecord& split, const FeatureSlot* slots,
                                      const GradientSum* block, const LeafFormulas& formulas) {
  SplitChoice choice{split};
  if (split.groups_categories()) {
    const FeatureSlot& slot = slots[split.feature];
    CategorySplits(slot, block + slot.offset, RowCountOf(block), formulas)
        .Order(split.kind, choice.left_bins);
  }
  return choice;
}

}  // namespace muster
