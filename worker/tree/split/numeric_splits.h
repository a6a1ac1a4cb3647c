#pragma once

#include <cstdint>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/split/leaf_formulas.h"
#include "worker/tree/split/split.h"

namespace muster {

// The candidate splits of one node on one numeric feature: after each bin, with missing values left
// or right. Equal scores go as in LightGBM: missing left and the highest bin, else the lowest bin.
class NumericSplits {
 public:
  // sums[b] and rows[b] cover bins 0 to b.
  MUSTER_HOST_DEVICE NumericSplits(const FeatureSlot& slot, const GradientSum* sums,
                                   const int64_t* rows, int64_t node_rows)
      : slot_(slot),
        sums_(sums),
        rows_(rows),
        node_{sums[slot.num_bins - 1], node_rows},
        values_{sums[slot.value_bins - 1], rows[slot.value_bins - 1]} {}

  // The candidates are bins 0 to Count() - 1.
  MUSTER_HOST_DEVICE int Count(bool missing_left) const {
    if (missing_left) return slot_.value_bins - 1;
    return slot_.num_bins > slot_.value_bins ? slot_.value_bins : 0;
  }

  template <bool kClamped>
  MUSTER_HOST_DEVICE double Score(const LeafFormulas& formulas, int bin, bool missing_left) const {
    const Side side = SideWithoutMissing(bin, missing_left);
    return formulas.PairScore<kClamped>(side, {node_.sum - side.sum, node_.rows - side.rows},
                                        missing_left ? -slot_.monotone : slot_.monotone);
  }

  // Candidates are numbered from 0 to Count(true) + Count(false) - 1; the lowest wins a tie.
  MUSTER_HOST_DEVICE bool MissingLeft(int candidate) const { return candidate < Count(true); }
  MUSTER_HOST_DEVICE int Bin(int candidate) const {
    return MissingLeft(candidate) ? Count(true) - 1 - candidate : candidate - Count(true);
  }

  MUSTER_HOST_DEVICE SplitRecord Record(int candidate, double score) const {
    const auto bin = static_cast<uint16_t>(Bin(candidate));
    const GradientSum side = SideWithoutMissing(bin, MissingLeft(candidate)).sum;
    if (MissingLeft(candidate)) {
      return {node_.sum - side, side, score, slot_.feature, SplitKind::kMissingLeft, bin};
    }
    return {side, node_.sum - side, score, slot_.feature, SplitKind::kMissingRight, bin};
  }

 private:
  MUSTER_HOST_DEVICE Side SideWithoutMissing(int bin, bool missing_left) const {
    const Side up_to{{sums_[bin].gradient, sums_[bin].hessian}, rows_[bin]};
    if (missing_left) return {values_.sum - up_to.sum, values_.rows - up_to.rows};
    return up_to;
  }

  FeatureSlot slot_;
  const GradientSum* sums_;
  const int64_t* rows_;
  Side node_;
  Side values_;
};

}  // namespace muster
