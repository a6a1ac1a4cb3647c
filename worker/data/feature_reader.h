// The features of a model's schema, streamed from files of any format or from memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/feature_batch.h"

namespace muster {

class Table;
struct MemoryTable;

// Holds one window of rows at a time, in the order of the paths. Works in the caller's oneTBB
// arena. For LibSVM, time follows the non-zeros, and batches have fewer rows the wider they are.
class FeatureReader {
 public:
  // Columns are matched by name if both sides have names, and otherwise by position, with or
  // without the label. `schema` must outlive the reader; its label_column may be -1.
  static absl::StatusOr<FeatureReader> Open(const std::vector<std::string>& paths,
                                            const TableSchema& schema);

  // `rows` must outlive the reader too.
  static absl::StatusOr<FeatureReader> Open(const MemoryTable& rows, const TableSchema& schema);

  FeatureReader(FeatureReader&&) noexcept;
  ~FeatureReader();

  int64_t num_rows() const;

  // With folders and patterns expanded.
  std::vector<std::string> files() const;

  // Moves to the next window and returns its number of batches, which is 0 after the last row.
  absl::StatusOr<size_t> NextWindow();

  // Counted from the first row of the first window.
  int64_t FirstRowOf(size_t batch) const;

  // The batch is valid during the call. Safe from several threads at once.
  void VisitBatch(size_t index, const std::function<void(const FeatureBatch&)>& visit) const;

 private:
  struct State;

  static absl::StatusOr<FeatureReader> Of(absl::StatusOr<Table> opened, const TableSchema& schema);
  explicit FeatureReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace muster
