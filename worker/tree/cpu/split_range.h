#pragma once

#include <cstdint>
#include <span>

namespace muster {

// A byte goes left if adding `shift` to it, modulo 256, leaves at most `limit`.
struct ByteTest {
  uint8_t shift = 0;
  uint8_t limit = 0;

  bool GoesLeft(uint8_t byte) const { return static_cast<uint8_t>(byte + shift) <= limit; }
};

// Copies `rows` to `out`: those whose byte in `column` goes left to its front, and the rest to its
// back, in no particular order. Returns how many went left.
uint32_t SplitRange(std::span<const uint16_t> rows, const uint8_t* column, ByteTest test,
                    uint16_t* out);

}  // namespace muster
