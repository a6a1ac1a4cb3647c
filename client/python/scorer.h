// A model that is ready to predict from.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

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

  explicit Scorer(Model model) : model_(std::move(model)), predictor_(model_) {}

  const Model& model() const { return model_; }

  // Values per row.
  size_t Width(Output output) const;

  // All of the reader's rows, one after another. Works in the caller's oneTBB arena, and polls
  // `interrupted`.
  absl::StatusOr<std::unique_ptr<double[]>> Score(
      FeatureReader& reader, Output output, const std::function<absl::Status()>& interrupted) const;

 private:
  const absl::StatusOr<Explainer>& explainer() const;

  const Model model_;
  const Predictor predictor_;
  mutable std::once_flag explainer_made_;
  mutable absl::StatusOr<Explainer> explainer_;
};

}  // namespace muster::python
