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
  TableSchema schema;  // Without class names and encodings.
  std::optional<int> weight_column;
  std::optional<int> query_column;
  std::vector<int> categorical_columns;  // Ascending.
};

// The features are the columns that `source` gives no other role, less those that are no data.
absl::StatusOr<ColumnRoles> AssignRoles(const Header& header, const DataSource& source);

// Makes the features those of `base`, in its order and with its encodings and classes.
absl::Status FollowBase(const TableSchema& base, const Header& header, ColumnRoles& roles);

// Whether a column is an unnamed index that pandas has handed to Arrow, and so no data.
inline bool IsFrameIndex(const std::string& name) { return name.starts_with("__index_level_"); }

// The header that a sparse table would have as a dense one: the label, then each index.
Header SparseHeader(int64_t num_indices);

// The schema's columns of data other than the label.
std::vector<int> UnlabelledColumns(const TableSchema& schema);

std::vector<Column> FeatureColumns(const TableSchema& schema);

// Helps to tell the header of a file that should match `schema` from a row.
void ExpectSchema(const TableSchema& schema, FileOptions& options);

// The position in a file of each of the schema's columns, or -1. Goes by name if both have names.
// Otherwise the file has all the columns in order, all but the label, or only the features.
absl::StatusOr<std::vector<int>> MatchColumns(const TableSchema& schema, const Header& header,
                                              std::span<const Column> needed);

}  // namespace muster
