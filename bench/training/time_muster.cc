// Calls the learner as a C++ program would, and prints the seconds that one stage takes.
//
//   time_muster THREADS train DATA MODEL NAME=VALUE...    The label is column 0.
//   time_muster THREADS predict|rows|explain MODEL MATRIX
#include <algorithm>
#include <map>
#include <span>
#include <sstream>

#include <absl/strings/str_split.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "bench/training/timed_rows.h"
#include "common/status.h"
#include "worker/comm/open.h"
#include "worker/data/load.h"
#include "worker/tree/model/explainer.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"
#include "worker/tree/train.h"

namespace muster {
namespace {

absl::Status TrainOn(const char* path, const char* model, std::span<char*> assignments) {
  std::map<std::string, std::string> values;
  for (const char* word : assignments) values.insert(absl::StrSplit(word, '='));
  MUSTER_ASSIGN_OR_RETURN(const TrainParams params, ParseTrainParams(values));
  MUSTER_ASSIGN_OR_RETURN(const Dataset data, LoadDataset({.train = {path}, .label = "0"},
                                                          {.label_kind = params.label_kind()}));
  const std::unique_ptr<Communicator> alone = MakeSoloCommunicator();
  MUSTER_ASSIGN_OR_RETURN(const TrainResult result,
                          Train(data, params, {*alone, *alone, *alone}, nullptr,
                                [](const RoundReport&) { return absl::OkStatus(); }));
  std::ofstream(model) << FormatModel(result.model);
  return absl::OkStatus();
}

// The peers are given rows, so turning those into columns is timed too.
template <typename Score>
void TimeBatches(const std::vector<double>& rows, size_t width, size_t outputs, Score score) {
  constexpr size_t kBatchRows = 256;
  const size_t num_rows = rows.size() / width;
  PrintSecondsOf([&] {
    std::vector<double> results(num_rows * outputs);
    tbb::parallel_for(size_t{0}, num_rows, kBatchRows, [&](size_t first) {
      const size_t count = std::min(kBatchRows, num_rows - first);
      std::vector<double> columns(count * width);
      for (size_t row = 0; row < count; ++row) {
        const double* values = &rows[(first + row) * width];
        for (size_t i = 0; i < width; ++i) columns[i * count + row] = values[i];
      }
      score(columns.data(), count, std::span(&results[first * outputs], count * outputs));
    });
  });
}

absl::Status TimeModel(const std::string& stage, const char* path, const char* matrix) {
  MUSTER_ASSIGN_OR_RETURN(const Model model,
                          ParseModel((std::ostringstream() << std::ifstream(path).rdbuf()).str()));
  const std::vector<double> rows = ReadRows(matrix);
  const size_t width = model.schema.feature_columns.size();
  const Predictor predictor(model);
  if (stage == "explain") {
    MUSTER_ASSIGN_OR_RETURN(const Explainer explainer, Explainer::Create(model));
    TimeBatches(rows, width, explainer.width(), std::bind_front(&Explainer::Explain, &explainer));
  } else if (stage == "predict") {
    TimeBatches(rows, width, model.outputs, std::bind_front(&Predictor::Predict, &predictor));
  } else {
    std::vector<double> result(model.outputs);
    PrintSecondsOf([&] {
      for (size_t i = 0; i < rows.size(); i += width) predictor.Predict(&rows[i], 1, result);
    });
  }
  return absl::OkStatus();
}

absl::Status Run(std::span<char*> words) {
  if (words.size() < 5) return absl::InvalidArgumentError("wrong arguments");
  const std::string stage = words[2];
  return tbb::task_arena(std::stoi(words[1])).execute([&] {
    if (stage != "train") return TimeModel(stage, words[3], words[4]);
    absl::Status status;
    PrintSecondsOf([&] { status = TrainOn(words[3], words[4], words.subspan(5)); });
    return status;
  });
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  const absl::Status status = muster::Run({argv, argv + argc});
  if (!status.ok()) std::cerr << "time_muster: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
