#pragma once

#include <span>

#include "worker/tree/packed_sum.h"

namespace muster {

// Bins are read and cleared in multiples of this many.
inline constexpr int kBinsAtOnce = 8;

// Writes to each of `totals` the sum of the bins up to its own, and leaves the bins zero.
void TakeRunningTotals(PackedSum* bins, std::span<PackedSum> totals);

}  // namespace muster
