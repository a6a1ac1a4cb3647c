#include "worker/data/loader/queries.h"

#include <algorithm>
#include <bit>

#include "common/status.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/search/file_names.h"
#include "worker/data/table/side_files.h"

namespace muster {

Queries Queries::OfSizes(std::span<const double> sizes) {
  Queries queries;
  queries.starts_ = {0};
  for (const double size : sizes) {
    if (size > 0) queries.starts_.push_back(queries.starts_.back() + static_cast<int64_t>(size));
  }
  return queries;
}

absl::StatusOr<std::optional<Queries>> Queries::OfFiles(const Table& table, bool has_query_column) {
  if (has_query_column && !table.is_sparse()) return std::nullopt;
  if (const MemoryTable* memory = table.memory()) {
    if (memory->query) return std::nullopt;
    return InvalidArgument("ranking needs queries, but %s has none", memory->name);
  }
  MUSTER_ASSIGN_OR_RETURN(const SideValues sizes, ReadQueryFiles(table));
  if (sizes) return OfSizes(*sizes);
  MUSTER_ASSIGN_OR_RETURN(const Table::Part* first, table.FirstWithColumns());
  if (first->reader->header().has_query_ids) return std::nullopt;
  return InvalidArgument("ranking needs queries, but there is no %s%s, and no %s", first->file.path,
                         kQuerySuffix, table.is_sparse() ? "qid" : "--query");
}

absl::StatusOr<Queries> Queries::OfKeys(const Slice& slice) {
  struct Run {
    uint64_t key;
    int64_t first_row;
  };
  std::vector<Run> runs;
  for (int64_t i = 0; i < slice.rows.size(); ++i) {
    const auto key = std::bit_cast<uint64_t>(slice.query_keys[i]);
    if (runs.empty() || runs.back().key != key) runs.push_back({key, slice.rows[i]});
  }
  MUSTER_ASSIGN_OR_RETURN(runs, slice.table.peers().Gather(std::move(runs)));
  runs.erase(std::ranges::unique(runs, {}, &Run::key).begin(), runs.end());

  Queries queries;
  absl::flat_hash_map<uint64_t, int64_t> first_rows;
  for (const Run& run : runs) {
    if (const auto [earlier, is_new] = first_rows.emplace(run.key, run.first_row); !is_new) {
      return InvalidArgument(
          "%s: this query also has rows from %s, with other queries between; sort the rows by "
          "query",
          slice.table.Place(run.first_row), slice.table.Place(earlier->second));
    }
    queries.starts_.push_back(run.first_row);
  }
  queries.starts_.push_back(slice.table.num_rows());
  return queries;
}

RowSet Queries::Whole(const RowSet& rows) const {
  const int64_t first = *std::ranges::lower_bound(starts_, rows.begin());
  return {first, *std::ranges::lower_bound(starts_, rows.end()) - first};
}

std::vector<uint32_t> Queries::StartsIn(const RowSet& rows) const {
  std::vector<uint32_t> starts;
  for (auto start = std::ranges::lower_bound(starts_, rows.begin());
       start != starts_.end() && *start <= rows.end(); ++start) {
    starts.push_back(*start - rows.begin());
  }
  return starts;
}

}  // namespace muster
