#pragma once

#include <span>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"
#include "worker/tree/split.h"

namespace muster {

// Kernels::FindSplits, on the caller's threads.
void SearchSplits(std::span<const SearchJob> jobs, std::span<const FeatureSlot> owned,
                  const SplitParams& params, const FixedPointScale& scale, SplitRecord* best);

}  // namespace muster
