#pragma once

#include <cstdint>
#include <span>

#include "worker/tree/split.h"

namespace muster {

// Copies `rows` to `out`: those whose bin in `column` goes left to its front, and the rest to its
// back, in no particular order. Returns how many went left.
uint32_t SplitRange(std::span<const uint16_t> rows, const uint8_t* column, BinTest test,
                    uint16_t* out);

}  // namespace muster
