// A leaf's value and score (twice the fall in loss that the value brings), from fixed-point sums.
#pragma once

#include <cstdint>
#include <limits>

#include "worker/tree/fixed_point.h"
#include "worker/tree/portable_math.h"
#include "worker/tree/split/split.h"

namespace muster {

// LightGBM's parameters of the same names.
struct SplitParams {
  int min_data_in_leaf = 20;
  double min_sum_hessian_in_leaf = 1e-3;
  double lambda_l1 = 0;
  double lambda_l2 = 0;
  double min_gain_to_split = 0;
  double max_delta_step = 0;  // No limit unless positive.
  int max_cat_to_onehot = 4;
  int max_cat_threshold = 32;
  int min_data_per_group = 100;
  double cat_smooth = 10;
  double cat_l2 = 10;
};

// What monotone constraints allow the leaves under a node to be.
struct ValueRange {
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  double low = -kNoLimit;
  double high = kNoLimit;
};

// One side of a split.
struct Side {
  GradientSum sum;
  int64_t rows;
};

class LeafFormulas {
 public:
  // `monotone` says whether any feature is constrained.
  MUSTER_HOST_DEVICE LeafFormulas(const SplitParams& params, const FixedPointScale& scale,
                                  bool monotone)
      : params_(params),
        gradient_unit_(1 / scale.gradient),
        hessian_unit_(1 / scale.hessian),
        least_weight_(Clamp(params.min_sum_hessian_in_leaf, hessian_unit_, ValueRange::kNoLimit)),
        clamped_(monotone || params.max_delta_step > 0) {
    if (params.max_delta_step > 0) range_ = {-params.max_delta_step, params.max_delta_step};
  }

  MUSTER_HOST_DEVICE LeafFormulas Within(ValueRange range) const {
    LeafFormulas narrowed = *this;
    narrowed.range_ = {Clamp(range_.low, range.low, range.high),
                       Clamp(range_.high, range.low, range.high)};
    return narrowed;
  }
  // For the children of a split that groups categories.
  MUSTER_HOST_DEVICE LeafFormulas ForCategoryGroups() const {
    LeafFormulas stiffer = *this;
    stiffer.params_.lambda_l2 += params_.cat_l2;
    return stiffer;
  }

  MUSTER_HOST_DEVICE const SplitParams& params() const { return params_; }
  // Whether a value can be held back from its optimum.
  MUSTER_HOST_DEVICE bool clamped() const { return clamped_; }

  MUSTER_HOST_DEVICE double Gradient(GradientSum sum) const {
    return ToDouble(sum.gradient) * gradient_unit_;
  }
  MUSTER_HOST_DEVICE double Weight(GradientSum sum) const {
    return ToDouble(sum.hessian) * hessian_unit_;
  }
  MUSTER_HOST_DEVICE double Value(GradientSum sum) const {
    return Clamp(SignedPull(sum) / Stiffness(sum), range_.low, range_.high);
  }
  MUSTER_HOST_DEVICE bool CanBeLeaf(Side side) const {
    return side.rows >= params_.min_data_in_leaf && Weight(side.sum) >= least_weight_;
  }

  // The two sides' scores together. 0 if either cannot be a leaf, or if b's value less a's has the
  // opposite sign to `direction`. `kClamped` is clamped().
  template <bool kClamped>
  MUSTER_HOST_DEVICE double PairScore(Side a, Side b, int direction) const {
    double score = 0;
    if constexpr (kClamped) {
      score = ClampedScore(a.sum) + ClampedScore(b.sum);
      score = direction * (Value(b.sum) - Value(a.sum)) >= 0 ? score : 0;
      score = score > 0 ? score : 0;
    } else {
      score = (Pull(a.sum) * Pull(a.sum) * Stiffness(b.sum) +
               Pull(b.sum) * Pull(b.sum) * Stiffness(a.sum)) /
              (Stiffness(a.sum) * Stiffness(b.sum));
    }
    // CanBeLeaf, in a form that has no branch.
    const double lighter = Weight(a.sum) < Weight(b.sum) ? Weight(a.sum) : Weight(b.sum);
    score = lighter >= least_weight_ ? score : 0;
    return (a.rows < b.rows ? a.rows : b.rows) >= params_.min_data_in_leaf ? score : 0;
  }
  MUSTER_HOST_DEVICE double PairScore(Side a, Side b, int direction) const {
    return clamped_ ? PairScore<true>(a, b, direction) : PairScore<false>(a, b, direction);
  }

  MUSTER_HOST_DEVICE double Gain(const SplitRecord& split) const {
    const GradientSum sum = split.left + split.right;
    return split.score - (clamped_ ? ClampedScore(sum) : Pull(sum) * Pull(sum) / Stiffness(sum));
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
    const double excess = __builtin_fabs(Gradient(sum)) - params_.lambda_l1;
    return excess > 0 ? excess : 0;
  }
  MUSTER_HOST_DEVICE double SignedPull(GradientSum sum) const {
    return Gradient(sum) > 0 ? -Pull(sum) : Pull(sum);
  }
  MUSTER_HOST_DEVICE double Stiffness(GradientSum sum) const {
    return Weight(sum) + params_.lambda_l2;
  }
  MUSTER_HOST_DEVICE double ClampedScore(GradientSum sum) const {
    return (2 * SignedPull(sum) - Stiffness(sum) * Value(sum)) * Value(sum);
  }

  SplitParams params_;
  double gradient_unit_;
  double hessian_unit_;
  double least_weight_;
  bool clamped_;
  ValueRange range_;
};

// Histograms hold no counts. As in LightGBM, a bin's rows are estimated from its share of the
// node's hessian, and halves round up.
class RowEstimate {
 public:
  MUSTER_HOST_DEVICE explicit RowEstimate(Side node)
      : rows_per_unit_(node.sum.hessian > 0 ? ToDouble(node.rows) / ToDouble(node.sum.hessian)
                                            : 0) {}

  MUSTER_HOST_DEVICE int64_t operator()(int64_t hessian) const {
    return RoundToInt(ToDouble(hessian) * rows_per_unit_ + 0x1p-30);
  }

 private:
  double rows_per_unit_;
};

}  // namespace muster
