#include "worker/data/loader/weights.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/table/side_files.h"

namespace muster {

absl::StatusOr<bool> SettleWeights(const Table& table, const ColumnRoles& roles, Shard& shard) {
  const bool has_own = roles.weight_column || (table.memory() && table.memory()->weight);
  if (!has_own) {
    if (table.memory()) return false;
    MUSTER_ASSIGN_OR_RETURN(SideValues weights,
                            ReadWeightFiles(table, {shard.first_row, shard.num_rows}));
    if (!weights) return false;
    shard.weights = *std::move(weights);
  }
  const bool some_row_counts = std::ranges::count(shard.weights, 0) < shard.num_rows;
  MUSTER_ASSIGN_OR_RETURN(const std::vector<char> votes,
                          table.peers().Gather(std::vector<char>(some_row_counts ? 1 : 0)));
  if (!votes.empty()) return !has_own;
  return InvalidArgument("%s: every row's weight is zero", table.parts()[0].file.path);
}

}  // namespace muster
