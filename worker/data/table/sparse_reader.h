// Columns of a sparse table, at a cost that follows its entries.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "worker/data/table/table.h"

namespace muster {

// The value of a feature in the rows that do not list it.
double AbsentValue(const Column& column);

// The features among `columns` come first. They arrive as encoded entries, whose `column` counts
// among `columns`, and the other columns as pieces. The arguments must outlive the reader.
class SparseReader {
 public:
  using ColumnSink = std::function<void(std::span<const Entry>)>;

  SparseReader(const Table& table, std::span<const Column> columns);

  // Where a window of rows that starts at `row` should end, to be small and keep threads busy.
  int64_t EndOfWindow(int64_t row) const;

  // The entries of each block that has any, in row order.
  Fault ReadByRow(const RowSet& rows, const PieceSink& pieces,
                  std::vector<std::vector<Entry>>& blocks) const;

  // Calls `entries` from several threads, but with a column's entries in row order and on one
  // thread at a time.
  Fault ReadByColumn(const RowSet& rows, const PieceSink& pieces, const ColumnSink& entries) const;

 private:
  void Translate(std::vector<Entry>& entries) const;

  const Table& table_;
  std::span<const Column> features_;
  std::span<const Column> others_;
  std::vector<int> column_of_index_;  // -1 for an index that is not wanted.
  bool has_encoders_ = false;
};

// Called by every rank, for a table of either kind. Only a sparse one has entries.
absl::Status ReadColumns(const Table& table, const RowSet& rows, std::span<const Column> columns,
                         const PieceSink& pieces, const SparseReader::ColumnSink& entries);

}  // namespace muster
