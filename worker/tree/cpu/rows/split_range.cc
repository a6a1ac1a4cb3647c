#include "worker/tree/cpu/rows/split_range.h"

#include <algorithm>

#include "worker/simd/targets.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/tree/cpu/rows/split_range.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

uint32_t SplitRange(std::span<const uint16_t> rows, LookUpBytes look_up, ByteTest test,
                    uint16_t* out) {
  const hn::ScalableTag<uint32_t> tag;
  const hn::Rebind<int32_t, decltype(tag)> signed_tag;
  const hn::Rebind<uint16_t, decltype(tag)> row_tag;
  const hn::Rebind<uint8_t, decltype(tag)> bin_tag;
  const size_t lanes = hn::Lanes(tag);
  const auto store = [&](auto numbers, uint16_t* to) HWY_ATTR {
    hn::StoreU(hn::DemoteTo(row_tag, hn::BitCast(signed_tag, numbers)), row_tag, to);
  };
  const auto shift = hn::Set(bin_tag, test.shift);
  const auto limit = hn::Set(signed_tag, test.limit);

  uint16_t* front = out;
  uint16_t* back = out + rows.size();
  for (size_t first = 0; first < rows.size(); first += kMostRowsLookedUp) {
    const uint16_t* block = rows.data() + first;
    const size_t count = std::min(kMostRowsLookedUp, rows.size() - first);
    uint8_t room[kMostRowsLookedUp];
    const uint8_t* bins = look_up({block, count}, room);

    // Whole vectors are stored at both ends, and each end keeps only its own rows.
    size_t i = 0;
    for (; i + lanes <= count && front + 2 * lanes <= back; i += lanes) {
      const auto shifted = hn::PromoteTo(signed_tag, hn::LoadU(bin_tag, bins + i) + shift);
      const auto goes_right = hn::RebindMask(tag, shifted > limit);
      const auto numbers = hn::PromoteTo(tag, hn::LoadU(row_tag, block + i));
      const size_t rights = hn::CountTrue(tag, goes_right);
      store(hn::CompressNot(numbers, goes_right), front);
      store(hn::Reverse(tag, hn::Compress(numbers, goes_right)), back - lanes);
      front += lanes - rights;
      back -= rights;
    }
    for (; i < count; ++i) {
      const int left = test.GoesLeft(bins[i]) ? 1 : 0;
      *front = back[-1] = block[i];
      front += left;
      back -= 1 - left;
    }
  }
  return static_cast<uint32_t>(front - out);
}

}  // namespace muster::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace muster {

uint32_t SplitRange(std::span<const uint16_t> rows, LookUpBytes look_up, ByteTest test,
                    uint16_t* out) {
  return MUSTER_DISPATCH(SplitRange)(rows, look_up, test, out);
}

}  // namespace muster
#endif
