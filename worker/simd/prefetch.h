#pragma once

#include <cstddef>
#include <span>

namespace muster {

// Starts to bring a range into the second-level cache. Any address is allowed.
[[gnu::always_inline]] inline void Prefetch(const void* data, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 64) {
    __builtin_prefetch(static_cast<const char*>(data) + i, /*rw=*/0, /*locality=*/2);
  }
}

template <typename T>
[[gnu::always_inline]] inline void Prefetch(std::span<T> values) {
  Prefetch(values.data(), values.size_bytes());
}

}  // namespace muster
