// Loads and stores of a vector's first lanes that touch no memory after them, which may be another
// thread's. As Highway asks, the guard lets this be compiled once for each instruction set.
#if defined(MUSTER_PARTIAL_VECTORS_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef MUSTER_PARTIAL_VECTORS_TOGGLE
#undef MUSTER_PARTIAL_VECTORS_TOGGLE
#else
#define MUSTER_PARTIAL_VECTORS_TOGGLE
#endif

#include <algorithm>
#include <cstddef>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace muster::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The other lanes are zero.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> LoadFirst(Tag tag, const hn::TFromD<Tag>* from, size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::TFromD<Tag> padded[hn::MaxLanes(Tag())] = {};
  std::copy_n(from, count, padded);
  return hn::LoadU(tag, padded);
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#endif
}

template <typename Tag>
HWY_INLINE void StoreFirst(hn::Vec<Tag> vector, Tag tag, hn::TFromD<Tag>* to, size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::TFromD<Tag> all[hn::MaxLanes(Tag())];
  hn::StoreU(vector, tag, all);
  std::copy_n(all, count, to);
#else
  hn::BlendedStore(vector, hn::FirstN(tag, count), tag, to);
#endif
}

}  // namespace muster::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
