// Finding a quantile of each leaf's residuals without moving them: a byte of it at a time, from
// counts that ranks can add up.
#pragma once

#include <bit>
#include <cstdint>

#include "worker/tree/portable_math.h"

namespace muster {

// An integer that sorts as the residual does, at a float's precision.
MUSTER_HOST_DEVICE uint32_t ResidualKey(double label, double score) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(label - score) + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}
inline double ResidualOf(uint32_t key) {
  return std::bit_cast<float>(key >> 31 != 0 ? key & 0x7fffffff : ~key);
}

// The leading bytes of the keys of the two residuals that a leaf's quantile lies between.
struct KeyPrefixes {
  uint32_t keys[2] = {};

  MUSTER_HOST_DEVICE bool Matches(int which, uint32_t key, int bytes_known) const {
    return uint64_t{key} >> (32 - 8 * bytes_known) == keys[which];
  }
};

MUSTER_HOST_DEVICE int NextKeyByte(uint32_t key, int bytes_known) {
  return static_cast<int>(key >> (24 - 8 * bytes_known)) & 0xff;
}

// For each of a leaf's prefixes, the fixed-point hessian of the rows that match it, by next byte.
struct KeyCounts {
  int64_t weights[2][256];
};

}  // namespace muster
