#include "worker/data/loader/initial_scores.h"

#include <algorithm>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/table/feature_windows.h"
#include "worker/data/table/side_files.h"

namespace muster {
namespace {

// Called by every rank. Adds to the shard's initial scores, which must have their full size.
absl::Status AddBaseScores(const BaseModel& base, const Table& table,
                           std::span<const Column> features, Shard& shard) {
  FeatureWindows windows(table, features, {shard.first_row, shard.num_rows});
  const auto score = [&](size_t i) {
    windows.Visit(i, [&](const FeatureBatch& batch) {
      std::vector<double> scores(batch.num_rows * base.num_outputs);
      base.raw_scores(batch.values, batch.stride, scores);
      double* const first = &shard.initial_scores[windows.FirstRowOf(i) - shard.first_row];
      for (size_t k = 0; k < scores.size(); ++k) {
        first[k / batch.num_rows * shard.num_rows + k % batch.num_rows] += scores[k];
      }
    });
  };
  Fault fault = windows.Next();
  for (; fault.status.ok() && windows.num_batches() > 0; fault = windows.Next()) {
    tbb::parallel_for(size_t{0}, windows.num_batches(), score);
  }
  return table.Agree(fault);
}

}  // namespace

int CountOutputs(const TableSchema& schema, const LoadOptions& options) {
  if (options.label_kind != LabelKind::kClasses) return 1;
  return std::max({static_cast<int>(schema.class_names.size()), options.num_class, 1});
}

absl::StatusOr<int> ScoreSlice(const std::optional<BaseModel>& base,
                               std::span<const Column> features, int num_outputs, Slice& slice) {
  const MemoryTable* const memory = slice.table.memory();
  const int given = memory ? static_cast<int>(memory->initial_scores.size()) : 0;
  if (given > 0 && given != num_outputs) {
    return InvalidArgument("%s has %d initial scores a row, but this job has %d outputs",
                           memory->name, given, num_outputs);
  }
  if (!base) return given;
  if (base->num_outputs != num_outputs) {
    return InvalidArgument("the base model has %d outputs, but this job has %d", base->num_outputs,
                           num_outputs);
  }
  slice.shard.initial_scores.resize(slice.shard.num_rows * num_outputs);
  MUSTER_RETURN_IF_ERROR(AddBaseScores(*base, slice.table, features, slice.shard));
  return num_outputs;
}

absl::StatusOr<bool> AddInitFiles(const Table& table, int num_outputs, Shard& shard) {
  if (table.memory()) return false;
  MUSTER_ASSIGN_OR_RETURN(SideValues scores,
                          ReadInitFiles(table, {shard.first_row, shard.num_rows}, num_outputs));
  if (!scores) return false;
  for (size_t i = 0; i < shard.initial_scores.size(); ++i) (*scores)[i] += shard.initial_scores[i];
  shard.initial_scores = *std::move(scores);
  return true;
}

}  // namespace muster
