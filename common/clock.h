#pragma once

#include <chrono>
#include <functional>

namespace muster {

// Leases and deadlines use the monotonic clock, which setting the date does not move.
using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

inline Instant Now() { return std::chrono::steady_clock::now(); }

inline double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Now, or a test's replacement for it.
using Clock = std::function<Instant()>;

}  // namespace muster
