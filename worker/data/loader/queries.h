// Where a table's queries start.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/loader/slice.h"

namespace muster {

// The same on every rank.
class Queries {
 public:
  // Called by every rank. Nothing if the rows have query ids; an error if they have neither.
  static absl::StatusOr<std::optional<Queries>> OfFiles(const Table& table, bool has_query_column);

  // Called by every rank. Fails if a query's rows are not consecutive.
  static absl::StatusOr<Queries> OfKeys(const Slice& slice);

  int64_t size() const { return std::ssize(starts_) - 1; }

  // The rows of the queries that start in the range `rows`.
  RowSet Whole(const RowSet& rows) const;

  // As Shard::query_starts, for rows that are whole queries.
  std::vector<uint32_t> StartsIn(const RowSet& rows) const;

 private:
  static Queries OfSizes(std::span<const double> sizes);

  std::vector<int64_t> starts_;  // Ascending, and then the number of rows.
};

}  // namespace muster
