// Random choices of rows and features. Each is a hash of a seed and of what is chosen, so it is the
// same on every rank and device, and after a recovery.
#pragma once

#include <cstdint>
#include <span>

#include "common/mix_bits.h"
#include "worker/tree/portable_math.h"

namespace muster {

// For a given `key`, distinct values give distinct hashes.
MUSTER_HOST_DEVICE uint64_t Hash(uint64_t key, uint64_t value) {
  return MixBits(key + (value + 1) * kMixStep);
}

// A random set of integers. By default, all of them.
struct Draw {
  uint64_t key = 0;
  uint64_t highest_hash = UINT64_MAX;

  // Each integer by itself, with that probability.
  static Draw WithChance(uint64_t key, double chance);
  // That share of `among`, rounded to the nearest count but at least one.
  static Draw Share(uint64_t key, std::span<const int> among, double share);

  MUSTER_HOST_DEVICE bool is_everything() const { return highest_hash == UINT64_MAX; }
  MUSTER_HOST_DEVICE bool Has(uint64_t value) const { return Hash(key, value) <= highest_hash; }
};

}  // namespace muster
