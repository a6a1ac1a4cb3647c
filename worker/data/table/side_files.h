// Weights, query sizes and initial scores from files beside the data. Every rank calls each of
// these, once `data` is indexed. Each data file with rows has such a file, or none does.
#pragma once

#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/table/table.h"

namespace muster {

// Nothing if there are no such files.
using SideValues = std::optional<std::vector<double>>;

absl::StatusOr<SideValues> ReadWeightFiles(const Table& data, const RowSet& rows);

// All of the rows' scores for one output, then for the next.
absl::StatusOr<SideValues> ReadInitFiles(const Table& data, const RowSet& rows, int num_outputs);

// The number of rows in each query of the whole table.
absl::StatusOr<SideValues> ReadQueryFiles(const Table& data);

}  // namespace muster
