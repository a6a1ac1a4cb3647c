#include "worker/data/feature_reader.h"

#include <algorithm>
#include <array>

#include <oneapi/tbb/task_arena.h>

#include "common/status.h"
#include "worker/data/columns.h"
#include "worker/data/table.h"

namespace muster {
namespace {

constexpr int64_t kBatchRows = 256;
constexpr int64_t kWindowValuesPerThread = 1 << 19;

}  // namespace

struct FeatureReader::State {
  Table table;
  std::vector<Column> features;
  int64_t first_row = 0;
  int64_t num_rows = 0;
  std::vector<double> values;
};

FeatureReader::FeatureReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
FeatureReader::FeatureReader(FeatureReader&&) noexcept = default;
FeatureReader::~FeatureReader() = default;

absl::StatusOr<FeatureReader> FeatureReader::Open(const std::vector<std::string>& paths,
                                                  const TableSchema& schema) {
  TableOptions options;
  if (schema.has_names) options.files.known_names = schema.column_names;
  // With no label to show that it is a row, a row of missing values is nothing but separators.
  options.files.keeps_empty_rows = [&schema](const Header& header) {
    return schema.label_column < 0 ||
           !MatchColumns(schema, header, std::array{Column{schema.label_column}}).ok();
  };
  MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(FindDataFiles(paths), options));
  MUSTER_RETURN_IF_ERROR(table.Match(schema, FeatureColumns(schema)));
  MUSTER_RETURN_IF_ERROR(table.Index());
  return FeatureReader(std::make_unique<State>(std::move(table), FeatureColumns(schema)));
}

std::vector<std::string> FeatureReader::files() const {
  std::vector<std::string> paths;
  for (const Table::Part& part : state_->table.parts()) paths.push_back(part.file.path);
  return paths;
}

absl::StatusOr<size_t> FeatureReader::NextWindow() {
  State& state = *state_;
  const int64_t wanted = std::max(kBatchRows, kWindowValuesPerThread / std::ssize(state.features)) *
                         tbb::this_task_arena::max_concurrency();
  state.first_row += state.num_rows;
  state.num_rows = state.table.NextBoundary(state.first_row + wanted) - state.first_row;
  state.values.resize(state.num_rows * state.features.size());
  MUSTER_RETURN_IF_ERROR(
      state.table.Read({state.first_row, state.num_rows}, state.features, [&](const Piece& piece) {
        std::ranges::copy(piece.values,
                          state.values.begin() + piece.column * state.num_rows + piece.first);
      }));
  return (state.num_rows + kBatchRows - 1) / kBatchRows;
}

void FeatureReader::VisitBatch(size_t index,
                               const std::function<void(const FeatureBatch&)>& visit) const {
  const int64_t first = index * kBatchRows;
  visit({&state_->values[first], static_cast<size_t>(state_->num_rows),
         static_cast<int>(std::min(kBatchRows, state_->num_rows - first))});
}

}  // namespace muster
