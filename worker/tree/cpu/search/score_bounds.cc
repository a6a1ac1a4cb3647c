#include "worker/tree/cpu/search/score_bounds.h"

#include <algorithm>
#include <type_traits>

#include "worker/simd/prefetch.h"
#include "worker/simd/targets.h"
#include "worker/tree/host_block.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/tree/cpu/search/score_bounds.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "worker/simd/partial_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

constexpr int kLeastBinsSubtracted = 192;

// Entries of one form, as two words each.
template <typename Sum>
using Word = std::conditional_t<std::is_same_v<Sum, PackedSum>, int32_t, int64_t>;

template <typename Sum, typename Minus>
HWY_INLINE void Subtract(Sum* sums, const Minus* minus, int bins) {
  if constexpr (!std::is_same_v<Sum, Minus>) {
#pragma omp simd
    for (int b = 0; b < bins; ++b) Deposit(GradientSum{} - Unpack(minus[b]), true, sums[b]);
  } else {
    const hn::ScalableTag<int64_t> tag;
    auto* words = reinterpret_cast<int64_t*>(sums);
    const auto* less = reinterpret_cast<const int64_t*>(minus);
    const size_t count = std::is_same_v<Sum, PackedSum> ? bins : 2 * bins;
    size_t i = 0;
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
      hn::StoreU(hn::LoadU(tag, words + i) - hn::LoadU(tag, less + i), tag, words + i);
    }
    const auto rest = LoadFirst(tag, words + i, count - i) - LoadFirst(tag, less + i, count - i);
    StoreFirst(rest, tag, words + i, count - i);
  }
}

// The highest score, in fixed-point units and to a float's precision at least, of the splits whose
// left side is one of `sums` and `also_left` and whose sides both have `least_hessian`.
template <typename Sum>
HWY_INLINE double HighestScore(std::span<const Sum> sums, GradientSum also_left, GradientSum node,
                               int64_t least_hessian, double l2) {
  const hn::ScalableTag<Word<Sum>> tag;
  const hn::Rebind<hwy::MakeFloat<Word<Sum>>, decltype(tag)> real;
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(tag));
  auto highest = hn::Zero(real);
  const auto score_entries = [&](auto low, auto high) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
    auto gradient = low;
    auto hessian = high;
#else
    auto gradient = hn::ConcatEven(tag, high, low);
    auto hessian = hn::ConcatOdd(tag, high, low);
#endif
    if constexpr (std::is_same_v<Sum, PackedSum>) std::swap(gradient, hessian);
    gradient += hn::Set(tag, also_left.gradient);
    hessian += hn::Set(tag, also_left.hessian);
    const auto right_hessian = hn::Set(tag, node.hessian) - hessian;
    const auto allowed = hn::Min(hessian, right_hessian) > hn::Set(tag, least_hessian - 1);

    const auto left = hn::ConvertTo(real, gradient);
    const auto right = hn::ConvertTo(real, hn::Set(tag, node.gradient) - gradient);
    const auto left_stiffness = hn::ConvertTo(real, hessian) + hn::Set(real, l2);
    const auto right_stiffness = hn::ConvertTo(real, right_hessian) + hn::Set(real, l2);
    const auto score = hn::MulAdd(left * left, right_stiffness, right * right * left_stiffness) /
                       (left_stiffness * right_stiffness);
    highest = hn::Max(highest, hn::IfThenElseZero(hn::RebindMask(real, allowed), score));
  };
  const auto* words = reinterpret_cast<const Word<Sum>*>(sums.data());
  ptrdiff_t count = 2 * std::ssize(sums);
  for (; count > 2 * lanes; count -= 2 * lanes, words += 2 * lanes) {
    score_entries(hn::LoadU(tag, words), hn::LoadU(tag, words + lanes));
  }
  // Lanes past the end have `also_left` alone on the left, which only loosens the bound.
  score_entries(LoadFirst(tag, words, std::min(count, lanes)),
                LoadFirst(tag, words + lanes, std::max(count, lanes) - lanes));
  return hn::GetLane(hn::MaxOfLanes(real, highest));
}

template <typename Sum, typename Minus>
HWY_INLINE void CompleteAndBoundAs(Sum* block, const Minus* minus, int64_t rows,
                                   std::span<const FeatureSlot> slots, const SplitParams& params,
                                   const FixedPointScale& scale, double* bounds) {
  // A smaller penalty only loosens the bound, and this one overflows no float.
  const double l2 = std::min(params.lambda_l2 * scale.hessian, 0x1p60);
  const double units_to_score = scale.hessian / scale.gradient / scale.gradient * (1 + 0x1p-19);
  constexpr double kSlack = 1 - 0x1p-40;  // The exact search rounds sums, perhaps up to a limit.
  const double least_weight =
      std::max(1.0, kSlack * params.min_sum_hessian_in_leaf * scale.hessian);
  const double per_row = kSlack / static_cast<double>(rows);
  size_t complete = minus != nullptr ? 0 : slots.size();
  for (size_t i = 0; i < slots.size(); ++i) {
    const FeatureSlot& slot = slots[i];
    const Sum* const sums = block + slot.offset;
    if (i == complete) {
      // Neighbours with few bins are subtracted together.
      int bins = 0;
      for (; complete < slots.size() && slots[complete].offset == slot.offset + bins &&
             bins < kLeastBinsSubtracted;
           ++complete) {
        bins += slots[complete].num_bins;
      }
      Subtract(block + slot.offset, minus + slot.offset, bins);
      Prefetch(sums + bins, bins * sizeof(Sum));
    }
    bounds[i] = 0;
    if (slot.is_categorical()) continue;
    const GradientSum node = Unpack(sums[slot.num_bins - 1]);
    // RowEstimate rounds each bin, which can give a side half a row for each.
    const double least_share = (params.min_data_in_leaf - 0.501 * slot.num_bins) * per_row;
    const double least = std::max(least_weight, least_share * static_cast<double>(node.hessian));
    if (least > static_cast<double>(node.hessian)) continue;
    const std::span values(sums, slot.value_bins);
    const GradientSum missing = node - Unpack(values.back());
    double highest = HighestScore(values, {}, node, least, l2);
    if (missing != GradientSum{}) {
      highest = std::max(highest, HighestScore(values, missing, node, least, l2));
    }
    bounds[i] = highest * units_to_score;
  }
}

void CompleteAndBound(const SearchJob& job, std::span<const FeatureSlot> slots,
                      const SplitParams& params, const FixedPointScale& scale, double* bounds) {
  const auto run = [&](auto* block, const auto* minus) HWY_ATTR {
    CompleteAndBoundAs(block, minus, RowsOfBlock(job.histogram), slots, params, scale, bounds);
  };
  VisitSums(job.histogram, [&](auto* block) {
    if (job.minus == nullptr) return run(block, decltype(block){});
    VisitSums(job.minus, [&](const auto* minus) { run(block, minus); });
  });
}

}  // namespace muster::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace muster {

void CompleteAndBound(const SearchJob& job, std::span<const FeatureSlot> slots,
                      const SplitParams& params, const FixedPointScale& scale, double* bounds) {
  MUSTER_DISPATCH(CompleteAndBound)(job, slots, params, scale, bounds);
}

}  // namespace muster
#endif
