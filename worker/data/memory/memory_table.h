// Rows that a program holds in memory, for the loader to read as it reads a file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/formats/table_file.h"
#include "worker/data/memory/column.h"

namespace muster {

// A matrix in compressed sparse rows, which is read as LibSVM is. No row lists an index twice.
struct SparseRows {
  int64_t width = 0;
  std::span<const int64_t> starts;  // Of each row's entries, and then their number.
  std::span<const int32_t> indices;
  SharedColumn values;                // Numbers.
  std::shared_ptr<const void> owner;  // Of the spans.
};

struct MemoryTable {
  std::string name = "the data";  // For messages.
  int64_t num_rows = 0;

  // Either these two, where `names` may be empty, or `sparse`.
  std::vector<SharedColumn> columns;
  std::vector<std::string> names;
  std::optional<SparseRows> sparse;

  // What comes beside the columns, instead of among them. Each may be absent.
  SharedColumn label;
  SharedColumn weight;
  SharedColumn query;
  std::vector<SharedColumn> initial_scores;  // By output.

  // Whether the sizes of the parts agree.
  absl::Status Check() const;

  // A `label` is the last column, but as in LibSVM a sparse table shows only that.
  Header MakeHeader() const;
  // What DataSource would call the `label`.
  std::string LabelColumn() const;

  // Equal for tables whose rows can be put end to end, and fit for a message.
  std::vector<std::string> Describe() const;

  // As MatchColumns, but a `label` is the label whatever its place or name.
  absl::StatusOr<std::vector<int>> Match(const TableSchema& schema,
                                         std::span<const Column> needed) const;
};

// A reader of a table that has passed its Check, and outlives the reader. `name` is for messages.
std::unique_ptr<TableFile> OpenMemoryTable(const MemoryTable& table, std::string name);

// Stands for the rows that another rank holds: it numbers and names them, and cannot read them.
std::unique_ptr<TableFile> OpenRemoteTable(Header header, int64_t num_rows);

}  // namespace muster
