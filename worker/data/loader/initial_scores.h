// Where boosting starts: a base model's scores, plus any given in memory or in `.init` files.
#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "worker/data/loader/slice.h"
#include "worker/data/options.h"

namespace muster {

// How many scores a row has. For classes that the labels decide, 1 until `schema` has those.
int CountOutputs(const TableSchema& schema, const LoadOptions& options);

// Called by every rank. Adds any base model's scores to those that the slice has, and returns how
// many a row then has: `num_outputs`, or none.
absl::StatusOr<int> ScoreSlice(const std::optional<BaseModel>& base,
                               std::span<const Column> features, int num_outputs, Slice& slice);

// Called by every rank. Returns whether the table has such files.
absl::StatusOr<bool> AddInitFiles(const Table& table, int num_outputs, Shard& shard);

}  // namespace muster
