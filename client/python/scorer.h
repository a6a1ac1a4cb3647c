// A model that is ready to predict from.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <absl/status/statusor.h>

#include "worker/data/feature_reader.h"
#include "worker/tree/model/explainer.h"
#include "worker/tree/model/model.h"
#include "worker/tree/model/predictor.h"

namespace muster::python {

// Safe from several threads at once.
class Scorer {
 public:
  enum class Output { kPredictions, kRawScores, kContributions };

  explicit Scorer(Model model);

  const Model& model() const { return model_; }

  // Values per row.
  size_t Width(Output output) const;

  // All of the reader's rows, one after another. Works in the caller's oneTBB arena, and polls
  // `interrupted`.
  absl::StatusOr<std::unique_ptr<double[]>> Score(
      FeatureReader& reader, Output output, const std::function<absl::Status()>& interrupted) const;

  // Whether a matrix of numbers that is this wide holds the features just as the trees take them,
  // and so needs no reader.
  bool TakesAsIs(size_t width) const { return is_plain_ && width == num_features(); }
  // Writes the batch's rows to `results`, one after another. Contributions must come through Score.
  void ScoreBatch(const FeatureBatch& batch, Output output, double* results) const;

 private:
  size_t num_features() const { return model_.schema.feature_columns.size(); }
  const absl::StatusOr<Explainer>& explainer() const;

  const Model model_;
  const Predictor predictor_;
  const bool is_plain_;
  mutable std::once_flag explainer_made_;
  mutable absl::StatusOr<Explainer> explainer_;
};

}  // namespace muster::python
