// The training and validation sets, opened, matched and indexed.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/loader/roles.h"
#include "worker/data/options.h"
#include "worker/data/ranks/memory_budget.h"
#include "worker/data/table/table.h"

namespace muster {

struct Sets {
  Table train;
  std::vector<Table> valid;
  ColumnRoles roles;
  std::string note;  // On the training data's format.
};

// Called by every rank. Each set has rows.
absl::StatusOr<Sets> OpenSets(const DataSource& source, const LoadOptions& options,
                              const Peers& peers, const MemoryBudget& memory);

}  // namespace muster
