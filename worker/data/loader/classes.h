// Labels that name classes.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "worker/data/options.h"
#include "worker/data/table/table.h"

namespace muster {

inline constexpr size_t kMaxClasses = 10000;

// Turns one rank's label cells into class indices. Cells that spell the same number are one class.
class ClassCollector {
 public:
  // Writes a provisional code for each value of a Content::kClass column, of which the first is in
  // the table's row `first_row`. Safe from several threads at once.
  void Add(const Piece& piece, int64_t first_row, double* codes);

  // Called by every rank. Replaces the codes with indices of the schema's classes. If it has none,
  // they are first set to those that the ranks found, in numeric or else bytewise order.
  absl::Status Settle(const Table& table, const LoadOptions& options, TableSchema& schema,
                      std::span<double> codes) const;

 private:
  std::mutex mutex_;
  Vocabulary labels_;  // Stops growing once it has too many.
  std::vector<int64_t> first_rows_;
};

}  // namespace muster
