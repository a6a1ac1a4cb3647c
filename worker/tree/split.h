// What a split is, when it is allowed and what it gains: the formulas that every device uses.
#pragma once

#include <cstdint>

#include "worker/tree/fixed_point.h"
#include "worker/tree/portable_math.h"

namespace muster {

// LightGBM's parameters of the same names.
struct SplitParams {
  int min_data_in_leaf = 20;
  double min_sum_hessian_in_leaf = 1e-3;
  double lambda_l1 = 0;
  double lambda_l2 = 0;
  double min_gain_to_split = 0;
};

// The best split known for one node. Ranks exchange these.
struct SplitRecord {
  GradientSum left{};
  GradientSum right{};
  double score = 0;  // Of the two children together. 0 if there is no split.
  int32_t feature = -1;
  int16_t bin = 0;  // The last bin of values that goes left.
  int16_t missing_left = 1;

  MUSTER_HOST_DEVICE bool found() const { return feature >= 0; }
  MUSTER_HOST_DEVICE bool Beats(const SplitRecord& other) const {
    return score > other.score || (score == other.score && feature < other.feature);
  }
};

// A leaf's value and score (twice the fall in loss that the value brings), from fixed-point sums.
class LeafFormulas {
 public:
  MUSTER_HOST_DEVICE LeafFormulas(const SplitParams& params, const FixedPointScale& scale)
      : params_(params), gradient_unit_(1 / scale.gradient), hessian_unit_(1 / scale.hessian) {}

  MUSTER_HOST_DEVICE double Weight(GradientSum sum) const {
    return ToDouble(sum.hessian) * hessian_unit_;
  }
  MUSTER_HOST_DEVICE double Value(GradientSum sum) const {
    return (sum.gradient > 0 ? -Pull(sum) : Pull(sum)) / Stiffness(sum);
  }
  MUSTER_HOST_DEVICE double Score(GradientSum sum) const {
    return Pull(sum) * Pull(sum) / Stiffness(sum);
  }

  // Score(a) + Score(b) in one division, or 0 if either side is too small to be a leaf.
  MUSTER_HOST_DEVICE double PairScore(GradientSum a, int64_t a_rows, GradientSum b,
                                      int64_t b_rows) const {
    const double score = (Pull(a) * Pull(a) * Stiffness(b) + Pull(b) * Pull(b) * Stiffness(a)) /
                         (Stiffness(a) * Stiffness(b));
    const int64_t fewer_rows = a_rows < b_rows ? a_rows : b_rows;
    const double lighter = Weight(a) < Weight(b) ? Weight(a) : Weight(b);
    const double least_weight = params_.min_sum_hessian_in_leaf > hessian_unit_
                                    ? params_.min_sum_hessian_in_leaf
                                    : hessian_unit_;
    const double if_heavy = lighter >= least_weight ? score : 0;
    return fewer_rows >= params_.min_data_in_leaf ? if_heavy : 0;
  }

  MUSTER_HOST_DEVICE double Gain(const SplitRecord& split) const {
    return split.score - Score(split.left + split.right);
  }
  MUSTER_HOST_DEVICE bool WorthMaking(const SplitRecord& split) const {
    return split.found() && Gain(split) > params_.min_gain_to_split;
  }
  MUSTER_HOST_DEVICE bool TooSmallToSplit(int64_t rows) const {
    return rows < 2 * int64_t{params_.min_data_in_leaf};
  }

 private:
  // The gradient's magnitude, less the L1 penalty.
  MUSTER_HOST_DEVICE double Pull(GradientSum sum) const {
    const double excess =
        __builtin_fabs(ToDouble(sum.gradient) * gradient_unit_) - params_.lambda_l1;
    return excess > 0 ? excess : 0;
  }
  MUSTER_HOST_DEVICE double Stiffness(GradientSum sum) const {
    return Weight(sum) + params_.lambda_l2;
  }

  SplitParams params_;
  double gradient_unit_;
  double hessian_unit_;
};

// Histograms hold no counts. As in LightGBM, a bin's rows are estimated from its share of the
// node's hessian.
class RowEstimate {
 public:
  MUSTER_HOST_DEVICE RowEstimate(int64_t node_rows, GradientSum node)
      : rows_per_unit_(node.hessian > 0 ? ToDouble(node_rows) / ToDouble(node.hessian) : 0) {}

  MUSTER_HOST_DEVICE int64_t operator()(int64_t hessian) const {
    return RoundToInt(ToDouble(hessian) * rows_per_unit_);
  }

 private:
  double rows_per_unit_;
};

// The candidate splits of one node on one feature: after each bin, with missing values left or
// right. Equal scores go as in LightGBM: missing left and the highest bin, else the lowest bin.
class FeatureSplits {
 public:
  // sums[b] and rows[b] cover bins 0 to b. A bin after the `value_bins` holds the missing values.
  MUSTER_HOST_DEVICE FeatureSplits(const GradientSum* sums, const int64_t* rows, int value_bins,
                                   int num_bins, int64_t node_rows)
      : sums_(sums),
        rows_(rows),
        value_bins_(value_bins),
        num_bins_(num_bins),
        node_rows_(node_rows),
        node_(sums[num_bins - 1]),
        values_(sums[value_bins - 1]),
        value_rows_(rows[value_bins - 1]) {}

  // The candidates are bins 0 to Count() - 1.
  MUSTER_HOST_DEVICE int Count(bool missing_left) const {
    if (missing_left) return value_bins_ - 1;
    return num_bins_ > value_bins_ ? value_bins_ : 0;
  }

  MUSTER_HOST_DEVICE double Score(const LeafFormulas& formulas, int bin, bool missing_left) const {
    const GradientSum side = SideWithoutMissing(bin, missing_left);
    const int64_t rows = missing_left ? value_rows_ - rows_[bin] : rows_[bin];
    return formulas.PairScore(side, rows, node_ - side, node_rows_ - rows);
  }

  // Candidates are numbered from 0 to Count(true) + Count(false) - 1; the lowest wins a tie.
  MUSTER_HOST_DEVICE bool MissingLeft(int candidate) const { return candidate < Count(true); }
  MUSTER_HOST_DEVICE int Bin(int candidate) const {
    return MissingLeft(candidate) ? Count(true) - 1 - candidate : candidate - Count(true);
  }

  MUSTER_HOST_DEVICE SplitRecord Record(int feature, int candidate, double score) const {
    const bool missing_left = MissingLeft(candidate);
    const GradientSum side = SideWithoutMissing(Bin(candidate), missing_left);
    return {missing_left ? node_ - side : side,
            missing_left ? side : node_ - side,
            score,
            feature,
            static_cast<int16_t>(Bin(candidate)),
            missing_left};
  }

 private:
  MUSTER_HOST_DEVICE GradientSum SideWithoutMissing(int bin, bool missing_left) const {
    const GradientSum up_to{sums_[bin].gradient, sums_[bin].hessian};
    return missing_left ? values_ - up_to : up_to;
  }

  const GradientSum* sums_;
  const int64_t* rows_;
  int value_bins_;
  int num_bins_;
  int64_t node_rows_;
  GradientSum node_;
  GradientSum values_;
  int64_t value_rows_;
};

// Which rows a split sends left, as one addition and one comparison of bytes.
class BinTest {
 public:
  BinTest() = default;
  // `missing_bin` follows the bins of values, whether or not the feature has it.
  BinTest(int last_left_bin, bool missing_left, int missing_bin)
      // Adding the shift wraps the missing bin round to zero.
      : shift_(missing_left ? static_cast<uint8_t>(-missing_bin) : 0),
        limit_(static_cast<uint8_t>(last_left_bin + shift_)) {}

  MUSTER_HOST_DEVICE bool GoesLeft(uint8_t bin) const {
    return static_cast<uint8_t>(bin + shift_) <= limit_;
  }
  uint8_t shift() const { return shift_; }
  uint8_t limit() const { return limit_; }

 private:
  uint8_t shift_ = 0;
  uint8_t limit_ = 0;
};

}  // namespace muster
