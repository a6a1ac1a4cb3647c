#include "worker/tree/cpu/split_range.h"

#include <algorithm>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/tree/cpu/split_range.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

uint32_t SplitRange(std::span<const uint16_t> rows, const uint8_t* column, ByteTest test,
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

  // So few rows seldom share a cache line, and the processor cannot foresee theirs.
  if (rows.size() < 4096) {
    for (const uint16_t row : rows) __builtin_prefetch(column + row);
  }

  constexpr size_t kBlockRows = 1024;
  uint16_t* front = out;
  uint16_t* back = out + rows.size();
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const uint16_t* block = rows.data() + first;
    const size_t count = std::min(kBlockRows, rows.size() - first);
    // These reads miss the cache. In a loop of their own, many of them are in flight at once.
    uint8_t bins[kBlockRows];
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) bins[i] = column[block[i]];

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

HWY_EXPORT(SplitRange);

uint32_t SplitRange(std::span<const uint16_t> rows, const uint8_t* column, ByteTest test,
                    uint16_t* out) {
  return HWY_DYNAMIC_DISPATCH(SplitRange)(rows, column, test, out);
}

}  // namespace muster
#endif
