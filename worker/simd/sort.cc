#include "worker/simd/sort.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "worker/simd/targets.h"

#define VQSORT_ONLY_STATIC 1
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "worker/simd/sort.cc"
#include <hwy/foreach_target.h>
// These must follow that one.
#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/traits128-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>
#include <hwy/contrib/sort/vqsort.h>

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if VQSORT_ENABLED

template <typename Traits, typename Lane>
void SortLanes(Lane* lanes, size_t count) {
  HWY_ALIGN Lane buffer[1024];  // More than the widest vectors need.
  hn::Sort(hn::SortTag<Lane>(), hn::detail::SharedTraits<Traits>(), lanes, count, buffer);
}

template <typename Key>
void SortNumbers(std::span<Key> keys) {
  SortLanes<hn::detail::TraitsLane<hn::detail::OrderAscending<Key>>>(keys.data(), keys.size());
}

void SortWide(std::span<WideKey> keys) {
  SortLanes<hn::detail::Traits128<hn::detail::OrderAscending128>>(
      reinterpret_cast<uint64_t*>(keys.data()), 2 * keys.size());
}

#else

template <typename Key>
void SortNumbers(std::span<Key> keys) {
  std::ranges::sort(keys);
}

void SortWide(std::span<WideKey> keys) {
  std::ranges::sort(keys, {}, [](const WideKey& key) { return std::pair(key.hi, key.lo); });
}

#endif

}  // namespace muster::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

// The seed for choosing pivots, which is all that Highway 1.0.3's sort takes from its library.
inline void hwy::Sorter::Fill24Bytes(const void* seed_heap, size_t seed_num, void* bytes) {
  const std::array<uint64_t, 3> seed = {reinterpret_cast<uintptr_t>(seed_heap), seed_num,
                                        0x9e3779b97f4a7c15};
  std::memcpy(bytes, seed.data(), sizeof(seed));
}

namespace muster {

void VectorSort(std::span<double> keys) { MUSTER_DISPATCH(SortNumbers<double>)(keys); }
void VectorSort(std::span<uint64_t> keys) { MUSTER_DISPATCH(SortNumbers<uint64_t>)(keys); }
void VectorSort(std::span<WideKey> keys) { MUSTER_DISPATCH(SortWide)(keys); }

}  // namespace muster

#endif
