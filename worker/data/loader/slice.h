// The rows that one rank parses. Each row of a table is in one rank's slice.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/status/status.h>

#include "worker/data/dataset.h"
#include "worker/data/loader/classes.h"
#include "worker/data/table/table.h"

namespace muster {

// Filled by Read, or by the survey if that reads every row anyway.
struct Slice {
  // `targets` are the label, and any weight and query id.
  Slice(const Table& table, std::vector<Column> targets);

  // `piece.column` counts among the targets. Safe from several threads at once.
  void AddTarget(const Piece& piece);

  // Called by every rank.
  absl::Status Read(std::span<const Column> features, std::span<const FeatureBins> bins);

  // Called by every rank. Reads the weights, query ids and initial scores that are beside the
  // columns of a table in memory.
  absl::Status ReadBeside(const MemoryTable& memory);

  const Table& table;
  const RowSet rows;
  const std::vector<Column> targets;
  Shard shard;  // Labels that are classes are the collector's codes.
  ClassCollector classes;
  std::vector<double> query_keys;
};

}  // namespace muster
