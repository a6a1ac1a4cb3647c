#pragma once

#include <span>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"

namespace muster {

// Kernels::FindSplits, on the caller's threads.
void SearchSplits(std::span<const SearchJob> jobs, const HistogramLayout& layout,
                  const LeafFormulas& formulas, const FixedPointScale& scale, SplitChoice* best);

}  // namespace muster
