#include "worker/tree/cpu/histograms/running_totals.h"

#include "worker/simd/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/tree/cpu/histograms/running_totals.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "worker/simd/partial_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

void TakeRunningTotals(PackedSum* bins, std::span<PackedSum> totals) {
  const hn::CappedTag<PackedSum, kBinsAtOnce> tag;
  const size_t lanes = hn::Lanes(tag);
  const auto lanes_of = [&](auto vector, auto numbers) HWY_ATTR {
    return hn::TableLookupLanes(vector, hn::IndicesFromVec(tag, numbers));
  };
  auto before = hn::Zero(tag);
  // One vector's totals do not wait for the last one's, but for a single addition.
  const auto take = [&](size_t first) HWY_ATTR {
    auto sums = hn::LoadU(tag, bins + first);
    hn::StoreU(hn::Zero(tag), tag, bins + first);
    for (size_t step = 1; step < lanes; step *= 2) {
      const auto earlier = (hn::Iota(tag, 0) - hn::Set(tag, step)) & hn::Set(tag, lanes - 1);
      sums += hn::IfThenZeroElse(hn::FirstN(tag, step), lanes_of(sums, earlier));
    }
    const auto running = sums + before;
    before += lanes_of(sums, hn::Set(tag, lanes - 1));
    return running;
  };
  size_t b = 0;
  for (; b + lanes <= totals.size(); b += lanes) hn::StoreU(take(b), tag, totals.data() + b);
  if (b < totals.size()) StoreFirst(take(b), tag, totals.data() + b, totals.size() - b);
}

}  // namespace muster::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace muster {

void TakeRunningTotals(PackedSum* bins, std::span<PackedSum> totals) {
  MUSTER_DISPATCH(TakeRunningTotals)(bins, totals);
}

}  // namespace muster
#endif
