// Ascending sorts with vector instructions, several times as fast as std::sort.
#pragma once

#include <cstdint>
#include <span>

namespace muster {

// Ordered by `hi`, then by `lo`.
struct alignas(16) WideKey {
  uint64_t lo;
  uint64_t hi;
};

// None may be NaN.
void VectorSort(std::span<double> keys);
void VectorSort(std::span<uint64_t> keys);
void VectorSort(std::span<WideKey> keys);

}  // namespace muster
