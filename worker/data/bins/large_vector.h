#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace muster {

// On huge pages where the system has them: for a long column, faults cost as much as the filling.
template <typename T>
std::vector<T> LargeVector(size_t size, T value) {
  constexpr size_t kHugePageBytes = 2 << 20;
  std::vector<T> items;
  items.reserve(size);
  void* first = items.data();
  if (size_t bytes = size * sizeof(T); std::align(kHugePageBytes, kHugePageBytes, first, bytes)) {
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
  items.assign(size, value);
  return items;
}

}  // namespace muster
