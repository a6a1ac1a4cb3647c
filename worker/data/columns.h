// The roles of a table's columns, and finding the same columns in other files.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/load.h"
#include "worker/data/table_file.h"

namespace muster {

struct ColumnRoles {
  TableSchema schema;  // Without class names.
  std::optional<int> weight_column;
};

// The features are the columns that `source` gives no other role, less those that are no data.
absl::StatusOr<ColumnRoles> AssignRoles(const Header& header, const DataSource& source);

std::vector<Column> FeatureColumns(const TableSchema& schema);

// The position in a file of each of the schema's columns, or -1. Goes by name if both have names.
// Otherwise the file has all the columns in order, all but the label, or only the features.
absl::StatusOr<std::vector<int>> MatchColumns(const TableSchema& schema, const Header& header,
                                              std::span<const Column> needed);

}  // namespace muster
