#include "worker/data/loader/slice.h"

#include <algorithm>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"
#include "worker/data/bins/column_builder.h"
#include "worker/data/bins/large_vector.h"
#include "worker/data/memory/memory_table.h"
#include "worker/data/table/sparse_reader.h"

namespace muster {

Slice::Slice(const Table& table, std::vector<Column> targets)
    : table(table),
      rows(table.own_rows()),
      targets(std::move(targets)),
      shard{.first_row = rows.begin(), .num_rows = rows.size(), .table_rows = table.num_rows()} {
  shard.labels = LargeVector(rows.size(), 0.0);
  for (const Column& target : this->targets) {
    if (target.content == Content::kWeight) shard.weights = LargeVector(rows.size(), 0.0);
    if (target.content == Content::kKey) query_keys.resize(rows.size());
  }
}

void Slice::AddTarget(const Piece& piece) {
  const Content content = targets[piece.column].content;
  if (content == Content::kClass) {
    return classes.Add(piece, rows[piece.first], shard.labels.data() + piece.first);
  }
  std::vector<double>& values = content == Content::kWeight ? shard.weights
                                : content == Content::kKey  ? query_keys
                                                            : shard.labels;
  std::ranges::copy(piece.values, values.begin() + piece.first);
}

absl::Status Slice::Read(std::span<const Column> features, std::span<const FeatureBins> bins) {
  const int num_features = static_cast<int>(features.size());
  std::vector<std::optional<ColumnBuilder>> builders(num_features);
  tbb::parallel_for(0, num_features, [&](int i) {
    builders[i].emplace(bins[i], rows.size(),
                        table.is_sparse() ? std::optional(AbsentValue(features[i])) : std::nullopt);
  });
  std::vector<Column> columns(features.begin(), features.end());
  columns.insert(columns.end(), targets.begin(), targets.end());
  const auto add_piece = [&](Piece piece) {
    if (piece.column < num_features)
      return builders[piece.column]->AddRun(piece.first, piece.values);
    piece.column -= num_features;
    AddTarget(piece);
  };
  const auto add_entries = [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) builders[entry.column]->AddEntry(entry.row, entry.value);
  };
  MUSTER_RETURN_IF_ERROR(ReadColumns(table, rows, columns, add_piece, add_entries));
  shard.columns.resize(num_features);
  tbb::parallel_for(0, num_features,
                    [&](int i) { shard.columns[i] = std::move(*builders[i]).Finish(); });
  return absl::OkStatus();
}

absl::Status Slice::ReadBeside(const MemoryTable& memory) {
  Fault fault;
  const auto append = [&](const MemoryColumn& column, Content content, std::vector<double>& out) {
    if (!fault.status.ok()) return;
    out.resize(out.size() + rows.size());
    TypedCells cells({.content = content});
    const int64_t count =
        column.Read(rows, rows.begin(), cells, std::span(out).last(rows.size()).data());
    if (count == rows.size()) return;
    fault = {InvalidArgument("%s: %s", table.Place(rows[count]), cells.objection()), rows[count]};
  };
  if (memory.weight) append(*memory.weight, Content::kWeight, shard.weights = {});
  if (memory.query) append(*memory.query, Content::kKey, query_keys = {});
  for (const SharedColumn& scores : memory.initial_scores) {
    append(*scores, Content::kScore, shard.initial_scores);
  }
  return table.Agree(fault);
}

}  // namespace muster
