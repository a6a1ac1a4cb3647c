#include "client/predict_command.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "common/atomic_file.h"
#include "common/status.h"
#include "worker/data/columns.h"
#include "worker/data/table.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"

namespace muster {
namespace {

// Rows are read a window at a time, and a window's batches are predicted in parallel.
constexpr int64_t kBatchRows = 256;
constexpr int64_t kWindowValuesPerThread = 1 << 19;

absl::StatusOr<Model> ReadModel(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const InputFile file, FindFile(path));
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view text, file.Read(0, file.size, buffer));
  absl::StatusOr<Model> model = ParseModel(text);
  MUSTER_RETURN_IF_ERROR(Annotate(model.status(), path));
  return model;
}

absl::StatusOr<Table> OpenTable(const std::vector<std::string>& paths, const TableSchema& schema) {
  TableOptions options;
  if (schema.has_names) options.files.known_names = schema.column_names;
  // With no label to show that it is a row, a row of missing values is nothing but separators.
  options.files.keeps_empty_rows = [&schema](const Header& header) {
    return !MatchColumns(schema, header, std::array{Column{schema.label_column}}).ok();
  };
  MUSTER_ASSIGN_OR_RETURN(Table table, Table::Open(FindDataFiles(paths), options));
  MUSTER_RETURN_IF_ERROR(table.Match(schema, FeatureColumns(schema)));
  MUSTER_RETURN_IF_ERROR(table.Index());
  return table;
}

absl::Status CheckOutputIsNoInput(const PredictOptions& options, const Table& table) {
  std::vector<std::string> inputs = {options.model};
  for (const Table::Part& part : table.parts()) inputs.push_back(part.file.path);
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(input, options.output, absent)) {
      return InvalidArgument("--output would overwrite the input %s", input);
    }
  }
  return absl::OkStatus();
}

std::string FormatLines(std::span<const double> predictions) {
  constexpr size_t kLongestLine = 25;
  std::string lines(predictions.size() * kLongestLine, '\0');
  char* next = lines.data();
  for (const double prediction : predictions) {
    next = std::to_chars(next, next + kLongestLine, prediction).ptr;
    *next++ = '\n';
  }
  lines.resize(next - lines.data());
  return lines;
}

absl::Status WritePredictions(const Model& model, const Table& table, AtomicFile& output) {
  const Predictor predictor(model);
  const std::vector<Column> features = FeatureColumns(model.schema);
  const int64_t window_rows = std::max(kBatchRows, kWindowValuesPerThread / std::ssize(features)) *
                              tbb::this_task_arena::max_concurrency();
  std::vector<double> values;
  std::string text = "prediction\n";
  for (int64_t first = 0; first < table.num_rows();) {
    const int64_t num_rows = table.NextBoundary(first + window_rows) - first;
    values.resize(num_rows * features.size());
    MUSTER_RETURN_IF_ERROR(table.Read({first, num_rows}, features, [&](const Piece& piece) {
      std::ranges::copy(piece.values, values.begin() + piece.column * num_rows + piece.first);
    }));
    std::vector<std::string> batches((num_rows + kBatchRows - 1) / kBatchRows);
    tbb::parallel_for(size_t{0}, batches.size(), [&](size_t i) {
      const int64_t start = i * kBatchRows;
      std::vector<double> predictions(std::min(kBatchRows, num_rows - start));
      predictor.Predict(&values[start], num_rows, predictions);
      batches[i] = FormatLines(predictions);
    });
    for (const std::string& lines : batches) text += lines;
    MUSTER_RETURN_IF_ERROR(output.Append(text));
    text.clear();
    first += num_rows;
  }
  return output.Append(text);
}

absl::Status Predict(const PredictOptions& options) {
  const std::string path = options.output.empty() ? "/dev/stdout" : options.output;
  MUSTER_RETURN_IF_ERROR(CheckWritable(path));
  MUSTER_ASSIGN_OR_RETURN(const Model model, ReadModel(options.model));
  MUSTER_ASSIGN_OR_RETURN(const Table table, OpenTable(options.data, model.schema));
  MUSTER_RETURN_IF_ERROR(CheckOutputIsNoInput(options, table));
  MUSTER_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(path));
  MUSTER_RETURN_IF_ERROR(WritePredictions(model, table, output));
  return output.Commit();
}

}  // namespace

absl::Status RunPredict(const PredictOptions& options) {
  tbb::task_arena arena(options.threads > 0 ? options.threads : tbb::task_arena::automatic);
  return arena.execute([&] { return Predict(options); });
}

}  // namespace muster
