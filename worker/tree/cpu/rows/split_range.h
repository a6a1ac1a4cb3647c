#pragma once

#include <cstdint>
#include <span>

#include <absl/functional/function_ref.h>

namespace muster {

// A byte goes left if adding `shift` to it, modulo 256, leaves at most `limit`.
struct ByteTest {
  uint8_t shift = 0;
  uint8_t limit = 0;

  bool GoesLeft(uint8_t byte) const { return static_cast<uint8_t>(byte + shift) <= limit; }
};

inline constexpr size_t kMostRowsLookedUp = 1024;

// Returns a byte for each of up to kMostRowsLookedUp rows, for which there is `room` if need be.
using LookUpBytes =
    absl::FunctionRef<const uint8_t*(std::span<const uint16_t> rows, uint8_t* room)>;

// Copies `rows` to `out`: those whose byte goes left to its front, and the rest to its back, in no
// particular order. Returns how many went left.
uint32_t SplitRange(std::span<const uint16_t> rows, LookUpBytes look_up, ByteTest test,
                    uint16_t* out);

}  // namespace muster
