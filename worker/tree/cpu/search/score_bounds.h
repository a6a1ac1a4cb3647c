// The first pass of a split search. Few features can hold a node's best split, and a bound on a
// feature's score takes a tenth of the time of the score.
#pragma once

#include <span>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"

namespace muster {

// Completes the job's histogram for these features; its first entry is complete already. For each
// numeric one, writes a score that none of its splits reaches, or 0 if it has none. The bound
// leaves out the L1 penalty and any clamping, and loosens the limit on a leaf's rows.
void CompleteAndBound(const SearchJob& job, std::span<const FeatureSlot> slots,
                      const SplitParams& params, const FixedPointScale& scale, double* bounds);

}  // namespace muster
