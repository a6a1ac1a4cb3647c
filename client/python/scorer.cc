#include "client/python/scorer.h"

#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"

namespace muster::python {

size_t Scorer::Width(Output output) const {
  const size_t terms = model_.schema.feature_columns.size() + 1;
  return model_.outputs * (output == Output::kContributions ? terms : 1);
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
      std::vector<double> columns(width * batch.num_rows);
      if (output == Output::kContributions) {
        explainer_->Explain(batch.values, batch.stride, columns);
      } else if (output == Output::kRawScores) {
        predictor_.RawScores(batch.values, batch.stride, columns);
      } else {
        predictor_.Predict(batch.values, batch.stride, columns);
      }
      double* next = &results[reader.FirstRowOf(index) * width];
      for (int row = 0; row < batch.num_rows; ++row) {
        for (size_t i = 0; i < width; ++i) *next++ = columns[i * batch.num_rows + row];
      }
    });
  };
  while (true) {
    MUSTER_ASSIGN_OR_RETURN(const size_t num_batches, reader.NextWindow());
    if (num_batches == 0) return results;
    tbb::parallel_for(size_t{0}, num_batches, score);
    MUSTER_RETURN_IF_ERROR(interrupted());
  }
}

}  // namespace muster::python
