// Reads any bytes as a model. Whatever is accepted must predict, explain and be written back.

#include <array>
#include <cstdlib>
#include <limits>

#include "worker/tree/model/explainer.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"

namespace muster {
namespace {

constexpr size_t kRows = 5;

void Require(bool condition) {
  if (!condition) std::abort();
}

std::vector<double> AwkwardRows(size_t num_features) {
  using Limits = std::numeric_limits<double>;
  constexpr auto kValues = std::to_array<double>(
      {0, 1, -0.5, -1, 3, 33, 3e9, -1e300, Limits::quiet_NaN(), Limits::infinity(), 1e-40});
  std::vector<double> values(num_features * kRows);
  for (size_t i = 0; i < values.size(); ++i) values[i] = kValues[i % kValues.size()];
  return values;
}

void Exercise(const Model& model) {
  const size_t num_features = model.schema.feature_columns.size();
  const std::vector<double> values = AwkwardRows(num_features);
  std::vector<double> results(model.outputs * kRows);
  Predictor(model).Predict(values.data(), kRows, results);
  if (const absl::StatusOr<Explainer> explainer = Explainer::Create(model); explainer.ok()) {
    results.resize(explainer->width() * kRows);
    explainer->Explain(values.data(), kRows, results);
  }

  const std::string text = FormatModel(model);
  absl::StatusOr<Model> again = ParseModel(text);
  Require(again.ok());
  absl::StatusOr<std::vector<Tree>> trees = ParseTrees(FormatTrees(model.trees), num_features);
  Require(trees.ok());
  Require(FormatModel(*again) == text);
  again->trees = *std::move(trees);
  Require(FormatModel(*again) == text);
}

}  // namespace
}  // namespace muster

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto model = muster::ParseModel({reinterpret_cast<const char*>(data), size});
  if (model.ok()) muster::Exercise(*model);
  return 0;
}
