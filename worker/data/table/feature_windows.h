// A table's encoded features, a window of rows at a time.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "worker/data/feature_batch.h"
#include "worker/data/table/sparse_reader.h"
#include "worker/data/table/table.h"

namespace muster {

// How to read a schema's features as its encodings say.
class EncodedFeatures {
 public:
  explicit EncodedFeatures(const TableSchema& schema);

  const std::vector<Column>& columns() const { return columns_; }

 private:
  std::deque<Encoder> encoders_;
  std::vector<Column> columns_;
};

// Involves no other rank. The arguments must outlive it.
class FeatureWindows {
 public:
  // `rows` is a range.
  FeatureWindows(const Table& table, std::span<const Column> features, const RowSet& rows);

  // Moves to the next window, which has no batches after the last row.
  Fault Next();

  size_t num_batches() const { return (window_.size() + batch_rows_ - 1) / batch_rows_; }
  int64_t FirstRowOf(size_t batch) const { return window_.begin() + batch * batch_rows_; }

  // Safe from several threads at once.
  void Visit(size_t batch, const std::function<void(const FeatureBatch&)>& visit) const;

 private:
  // A batch of absent values. A visit writes its entries there, and then takes them out again.
  std::vector<double> BorrowBlank() const;
  void ForEachEntry(int64_t first, int num_rows, const auto& use) const;

  const Table& table_;
  std::span<const Column> features_;
  int64_t end_;
  int64_t batch_rows_;
  RowSet window_;
  std::vector<double> values_;  // Of a dense table, by feature and then row.

  std::optional<SparseReader> sparse_;
  std::vector<std::vector<Entry>> blocks_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<double>> blanks_;
};

}  // namespace muster
