// Which columns of the training table are the label, the weight, the query and the features.
#pragma once

#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/options.h"
#include "worker/data/table/table.h"

namespace muster {

struct ColumnRoles {
  TableSchema schema;  // Without class names and encodings.
  std::optional<int> weight_column;
  std::optional<int> query_column;
  std::vector<int> categorical_columns;  // Ascending.
  bool last_may_be_padding = false;      // As in Header.
};

// The features are the columns that `source` gives no other role, less those that are no data. A
// table in memory gives roles of its own.
absl::StatusOr<ColumnRoles> AssignRoles(const Header& header, DataSource source);

// Makes the features those of `base`, in its order and with its encodings and classes.
absl::Status FollowBase(const TableSchema& base, const Header& header, ColumnRoles& roles);

// The header that a sparse table would have as a dense one: the label, then each index.
Header SparseHeader(int64_t num_indices);

// The columns to read as the label, and as any weight and query id.
std::vector<Column> TargetColumns(const Table& table, const ColumnRoles& roles, LabelKind kind,
                                  bool has_query_files);

}  // namespace muster
