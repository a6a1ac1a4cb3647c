#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/tree/params.h"

namespace muster {

// How the histogram budget is spent. The same on every rank.
struct GrowthPlan {
  // `spare_bytes` is the budget if the parameters give none and it exceeds their default.
  GrowthPlan(const TrainParams& params, size_t block_entries, int owners, int64_t spare_bytes = 0);

  int max_width;  // Nodes expanded in a round.
  int pool_blocks;
  int64_t total_blocks;  // With those for exchanging.
};

}  // namespace muster
