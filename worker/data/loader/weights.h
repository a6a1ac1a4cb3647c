#pragma once

#include <absl/status/statusor.h>

#include "worker/data/loader/roles.h"

namespace muster {

// Called by every rank. Gives the shard the weights of any `.weight` files, unless it has its own,
// and returns whether it did. Fails if all weights are zero.
absl::StatusOr<bool> SettleWeights(const Table& table, const ColumnRoles& roles, Shard& shard);

}  // namespace muster
