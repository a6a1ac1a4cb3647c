// Row weights from a `.weight` file beside each data file.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/table.h"

namespace muster {

// Called by every rank, once `data` is indexed. Empty if none of its files has weights.
absl::StatusOr<std::vector<double>> ReadWeightFiles(const Table& data, const RowSet& rows,
                                                    const TableOptions& options);

}  // namespace muster
