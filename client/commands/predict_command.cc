#include "client/commands/predict_command.h"

#include <functional>

#include <absl/strings/str_cat.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include "client/output/csv_output.h"
#include "common/container_limits.h"
#include "common/status.h"
#include "worker/daemon/job/model_file.h"
#include "worker/data/feature_reader.h"
#include "worker/data/files/output_file.h"
#include "worker/tree/model/explainer.h"
#include "worker/tree/model/predictor.h"

namespace muster {
namespace {

// What to write for each row.
struct Results {
  std::vector<std::string> columns;
  std::function<void(const double* values, size_t stride, std::span<double> results)> compute;
};

// LightGBM's models have no names for their classes.
std::string ClassName(const Model& model, int output) {
  const std::vector<std::string>& names = model.schema.class_names;
  return names.empty() ? absl::StrCat(output) : names[output];
}

Results Scores(const Model& model, bool raw) {
  Results results{.compute = std::bind_front(raw ? &Predictor::RawScores : &Predictor::Predict,
                                             Predictor(model))};
  if (model.outputs == 1) {
    results.columns = {raw ? "score" : "prediction"};
  } else {
    for (int i = 0; i < model.outputs; ++i) results.columns.push_back(ClassName(model, i));
  }
  return results;
}

absl::StatusOr<Results> Contributions(const Model& model) {
  MUSTER_ASSIGN_OR_RETURN(Explainer explainer, Explainer::Create(model));
  Results results{.compute = std::bind_front(&Explainer::Explain, std::move(explainer))};
  for (int i = 0; i < model.outputs; ++i) {
    const std::string prefix = model.outputs == 1 ? "" : ClassName(model, i) + ':';
    for (const int column : model.schema.feature_columns) {
      results.columns.push_back(prefix + model.schema.column_names[column]);
    }
    results.columns.push_back(prefix + "expected_score");
  }
  return results;
}

absl::Status CheckOutputIsNoInput(const PredictArguments& arguments, const FeatureReader& reader) {
  std::vector<std::string> inputs = reader.files();
  inputs.push_back(arguments.model);
  for (const std::string& input : inputs) {
    if (WouldOverwrite(arguments.output, input)) {
      return InvalidArgument("--output would overwrite the input %s", input);
    }
  }
  return absl::OkStatus();
}

// Works on the batches in parallel and writes them in order, holding the text of only a few.
absl::Status WriteWindow(const FeatureReader& reader, size_t num_batches, const Results& results,
                         OutputFile& output) {
  size_t next = 0;
  const auto take = [&](tbb::flow_control& flow) {
    if (next == num_batches) flow.stop();
    return next++;
  };
  const auto compute = [&](size_t index) {
    std::string lines;
    reader.VisitBatch(index, [&](const FeatureBatch& batch) {
      std::vector<double> columns(results.columns.size() * batch.num_rows);
      results.compute(batch.values, batch.stride, columns);
      lines = CsvLines(columns, batch.num_rows);
    });
    return lines;
  };
  absl::Status status;
  const auto write = [&](const std::string& lines) {
    if (status.ok()) status = output.Append(lines);
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(2 * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, size_t>(serial_in_order, take) &
                             tbb::make_filter<size_t, std::string>(parallel, compute) &
                             tbb::make_filter<std::string, void>(serial_in_order, write));
  return status;
}

absl::Status WriteResults(FeatureReader& reader, const Results& results, OutputFile& output) {
  MUSTER_ASSIGN_OR_RETURN(size_t num_batches, reader.NextWindow());
  MUSTER_RETURN_IF_ERROR(output.Append(CsvHeader(results.columns)));
  while (num_batches > 0) {
    MUSTER_RETURN_IF_ERROR(WriteWindow(reader, num_batches, results, output));
    MUSTER_ASSIGN_OR_RETURN(num_batches, reader.NextWindow());
  }
  return absl::OkStatus();
}

absl::Status Predict(const PredictArguments& arguments) {
  const std::string path = arguments.output.empty() ? "/dev/stdout" : arguments.output;
  MUSTER_RETURN_IF_ERROR(OutputFile::Check(path));
  MUSTER_ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.model, DataRoots::Anywhere()));
  const absl::StatusOr<Results> results =
      arguments.contributions ? Contributions(model) : Scores(model, arguments.raw);
  MUSTER_RETURN_IF_ERROR(Annotate(results.status(), arguments.model));
  MUSTER_ASSIGN_OR_RETURN(FeatureReader reader, FeatureReader::Open(arguments.data, model.schema));
  MUSTER_RETURN_IF_ERROR(CheckOutputIsNoInput(arguments, reader));
  MUSTER_ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(path));
  MUSTER_RETURN_IF_ERROR(WriteResults(reader, *results, output));
  return output.Commit();
}

}  // namespace

absl::Status RunPredict(const PredictArguments& arguments) {
  tbb::task_arena arena(arguments.threads > 0 ? arguments.threads : UsableCores());
  return arena.execute([&] { return Predict(arguments); });
}

}  // namespace muster
