// Files read as one table, by one process or by several ranks.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/input_file.h"
#include "worker/data/peers.h"
#include "worker/data/table_file.h"

namespace muster {

struct TableOptions {
  Peers peers;
  FileOptions files;
  // Polled between blocks, from any thread.
  std::function<absl::Status()> interrupted = [] { return absl::OkStatus(); };
};

// Every rank makes the same calls, though with rows of its own, and gets the same errors. Works in
// the caller's oneTBB arena.
class Table {
 public:
  struct Part {
    InputFile file;
    std::unique_ptr<TableFile> reader;
    int64_t num_rows = 0;        // Set by Index.
    std::vector<int> positions;  // Set by Match: where each of the schema's columns is.
  };

  // Reads the headers, and checks that every rank found the same files.
  static absl::StatusOr<Table> Open(const absl::StatusOr<std::vector<InputFile>>& files,
                                    const TableOptions& options);

  // Makes column positions those of `schema`. Fails if a file lacks one of the `needed` columns.
  absl::Status Match(const TableSchema& schema, std::span<const Column> needed);

  // Finds and numbers the rows.
  absl::Status Index();

  std::span<const Part> parts() const { return parts_; }
  const Peers& peers() const { return options_.peers; }

  // Fails with NoRows() if every file is empty.
  absl::StatusOr<const Part*> FirstWithColumns() const;
  absl::Status NoRows() const;

  // The rest is for after Match and Index.

  int64_t num_rows() const { return num_rows_; }

  // The first row at or after `row` where reading can start at little cost, or num_rows().
  int64_t NextBoundary(int64_t row) const;

  // Passes each value to `sink` once, in no set order and from several threads at a time. An error
  // is the first in the table among the rows that the ranks read.
  absl::Status Read(const RowSet& rows, std::span<const Column> columns,
                    const PieceSink& sink) const;

 private:
  struct PartBlock : Block {
    size_t part;
  };

  explicit Table(TableOptions options) : options_(std::move(options)) {}

  const PartBlock& BlockOf(int64_t row) const;
  absl::Status CheckSameOnEveryRank() const;

  // Runs this rank's tasks in parallel, and returns the first fault of any rank. No fault of task i
  // is before least_row(i), which never falls.
  absl::Status Run(size_t num_tasks, const std::function<int64_t(size_t)>& least_row,
                   const std::function<Fault(size_t, Scratch&)>& task) const;
  // The same for tasks that are numbered, across ranks, from `first`.
  absl::Status RunInOrder(size_t num_tasks, int64_t first,
                          const std::function<absl::Status(size_t, Scratch&)>& task) const;

  TableOptions options_;
  std::vector<Part> parts_;
  std::vector<PartBlock> blocks_;
  int64_t num_rows_ = 0;
};

}  // namespace muster
