// The protocol's limits.
#pragma once

#include <chrono>

namespace muster {

inline constexpr int kMaxWorldSize = 1 << 20;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxRequestBytes = 4 << 20;
// Stands for any longer wait, which would overflow the clock.
inline constexpr std::chrono::seconds kForever = std::chrono::years(100);

}  // namespace muster
