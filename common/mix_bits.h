#pragma once

#include <cstdint>

#include "common/host_device.h"

namespace muster {

// SplitMix64: its states are kMixStep apart, and MixBits turns each into a random number of its
// own.
inline constexpr uint64_t kMixStep = 0x9e3779b97f4a7c15;

MUSTER_HOST_DEVICE uint64_t MixBits(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace muster
