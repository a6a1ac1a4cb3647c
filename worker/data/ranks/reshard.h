#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/ranks/peers.h"
#include "worker/data/row_set.h"

namespace muster {

// Called by every rank. Moves rows between the ranks' slices, to give this one the range `wanted`.
// Each row has `num_scores` initial scores, which may be 0.
absl::StatusOr<Shard> Reshard(Shard slice, int num_scores, const RowSet& wanted,
                              std::span<const FeatureBins> bins, const Peers& peers);

}  // namespace muster
