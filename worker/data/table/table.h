// Files, or rows in memory, read as one table by one process or by several ranks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/files/input_file.h"
#include "worker/data/formats/table_file.h"
#include "worker/data/table/parts.h"
#include "worker/data/table/tasks.h"

namespace muster {

struct MemoryTable;

// Every rank calls Open, Index and Agree together, and gets the same errors. Works in
// the caller's oneTBB arena.
class Table {
 public:
  using Part = TablePart;

  // Reads the headers, and checks that every rank found the same files.
  static absl::StatusOr<Table> Open(const absl::StatusOr<std::vector<InputFile>>& files,
                                    const TableOptions& options);

  // The rows that each rank holds, end to end in rank order. A rank can read only its own, which
  // must outlive the table.
  static absl::StatusOr<Table> Open(const MemoryTable& mine, const TableOptions& options);

  // Makes column positions those of `schema`. Fails if a file lacks one of the `needed` columns.
  // In a sparse table, index i is the schema's column i, not counting the label.
  absl::Status Match(const TableSchema& schema, std::span<const Column> needed);

  // Finds and numbers the rows.
  absl::Status Index();

  std::span<const Part> parts() const { return parts_; }
  const TableOptions& options() const { return options_; }
  const Peers& peers() const { return options_.peers; }
  // Null for files.
  const MemoryTable* memory() const { return memory_; }
  // Whether it is LibSVM or a sparse matrix, which SparseReader reads.
  bool is_sparse() const { return is_sparse_; }

  // Fails with NoRows() if every file is empty.
  absl::StatusOr<const Part*> FirstWithColumns() const;
  absl::Status NoRows() const;

  // The rest is for after Index, and Read for after Match too.

  int64_t num_rows() const { return num_rows_; }

  // The range that this rank is to read. No two ranks' overlap.
  RowSet own_rows() const;

  // Of a sparse table.
  int64_t num_entries() const { return num_entries_; }
  int64_t num_indices() const { return num_indices_; }
  // By index, the schema's column. Set by Match.
  std::span<const int> index_positions() const { return index_positions_; }

  // For messages: `a.csv, line 7`, and then any of the schema's columns as the file has it.
  std::string Place(int64_t row, std::optional<int> position = std::nullopt) const;

  // The end of the block that holds `row`, or of a later one.
  int64_t EndOfBlocks(int64_t row, size_t num_blocks) const;

  // The first row at or after `row` where reading can start at little cost, or num_rows().
  int64_t NextBoundary(int64_t row) const;

  // Passes each value on once, in no set order and from several threads at a time. Involves no
  // other rank, and returns the first fault among the rows.
  Fault Read(const RowSet& rows, std::span<const Column> columns, const Sinks& sinks) const;
  // The same for a table that is not sparse, to `values` by column and then row.
  Fault ReadInto(const RowSet& rows, std::span<const Column> columns,
                 std::vector<double>& values) const;

  // The first of the ranks' faults.
  absl::Status Agree(const Fault& mine) const { return peers().FirstError(mine.status, mine.row); }

 private:
  struct PartBlock : Block {
    size_t part;
  };

  explicit Table(TableOptions options) : options_(std::move(options)) {}

  const PartBlock& BlockOf(int64_t row) const;

  TableOptions options_;
  const MemoryTable* memory_ = nullptr;
  std::vector<Part> parts_;
  std::vector<PartBlock> blocks_;
  int64_t num_rows_ = 0;
  bool is_sparse_ = false;
  int64_t num_entries_ = 0;
  int64_t num_indices_ = 0;
  std::vector<int> index_positions_;
};

}  // namespace muster
