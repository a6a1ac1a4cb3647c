// Files, or rows in memory, to binned shards.
#pragma once

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/data/options.h"

namespace muster {

// Called by every rank of `world`, a host communicator, with the same arguments but for
// `row_block` and the rows in `tables`. Uses the caller's oneTBB arena. Schema, bins and errors do
// not depend on the number of ranks or threads: a fault in the input is INVALID_ARGUMENT (or
// NOT_FOUND) on every rank, and names the first file, line and column at fault. A job too large for
// memory is RESOURCE_EXHAUSTED.
absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options,
                                    Communicator& world);

// The same for a process on its own.
absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options);

}  // namespace muster
