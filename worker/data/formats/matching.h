// Finding the training table's columns in a file.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/formats/table_file.h"

namespace muster {

// Whether a column is an unnamed index that pandas has handed to Arrow, and so no data.
inline bool IsFrameIndex(const std::string& name) { return name.starts_with("__index_level_"); }

// For messages: `the columns are "a", "b"`.
std::string ListColumns(const Header& header);

// The positions of the columns that are data.
std::vector<int> DataColumns(std::span<const std::string> names);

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
