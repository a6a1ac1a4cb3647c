#include "client/python/scorer.h"

#include <algorithm>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"

namespace muster::python {
namespace {

// Whether the features are numbers, in the order of their columns.
bool IsPlain(const TableSchema& schema) {
  return std::ranges::is_sorted(schema.feature_columns) &&
         std::ranges::all_of(schema.encodings, [](const FeatureEncoding& encoding) {
           return encoding.kind == FeatureEncoding::Kind::kNumber;
         });
}

}  // namespace

Scorer::Scorer(Model model)
    : model_(std::move(model)), predictor_(model_), is_plain_(IsPlain(model_.schema)) {}

size_t Scorer::Width(Output output) const {
  return model_.outputs * (output == Output::kContributions ? num_features() + 1 : 1);
}

const absl::StatusOr<Explainer>& Scorer::explainer() const {
  std::call_once(explainer_made_, [&] { explainer_ = Explainer::Create(model_); });
  return explainer_;
}

absl::StatusOr<std::unique_ptr<double[]>> Scorer::Score(
    FeatureReader& reader, Output output, const std::function<absl::Status()>& interrupted) const {
  if (output == Output::kContributions) MUSTER_RETURN_IF_ERROR(explainer().status());
  const size_t width = Width(output);
  auto results = std::make_unique_for_overwrite<double[]>(reader.num_rows() * width);
  const auto score = [&](size_t index) {
    if (!interrupted().ok()) return;
    reader.VisitBatch(index, [&](const FeatureBatch& batch) {
      ScoreBatch(batch, output, &results[reader.FirstRowOf(index) * width]);
    });
  };
  while (true) {
    MUSTER_ASSIGN_OR_RETURN(const size_t num_batches, reader.NextWindow());
    if (num_batches == 0) return results;
    tbb::parallel_for(size_t{0}, num_batches, score);
    MUSTER_RETURN_IF_ERROR(interrupted());
  }
}

void Scorer::ScoreBatch(const FeatureBatch& batch, Output output, double* results) const {
  const size_t width = Width(output);
  std::vector<double> columns(width * batch.num_rows);
  if (output == Output::kContributions) {
    explainer_->Explain(batch.values, batch.stride, columns);
  } else if (output == Output::kRawScores) {
    predictor_.RawScores(batch.values, batch.stride, columns);
  } else {
    predictor_.Predict(batch.values, batch.stride, columns);
  }
  for (int row = 0; row < batch.num_rows; ++row) {
    for (size_t i = 0; i < width; ++i) *results++ = columns[i * batch.num_rows + row];
  }
}

}  // namespace muster::python
