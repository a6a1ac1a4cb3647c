// Predictions for batches of rows.
#pragma once

#include <cstddef>
#include <span>

#include "worker/tree/model/model.h"
#include "worker/tree/model/packed_forest.h"

namespace muster {

// Works on the calling thread, and is safe to use from several at once. It reads values in place,
// and only those that splits ask for, so the number of columns costs nothing.
//
// Feature f of row r is values[f * stride + r], and NaN if missing. The result has all rows' values
// for one output, then for the next, so its size gives the number of rows.
class Predictor {
 public:
  explicit Predictor(const Model& model);

  // The sums of the rows' leaves.
  void RawScores(const double* values, size_t stride, std::span<double> scores) const;

  // What those mean: values or probabilities.
  void Predict(const double* values, size_t stride, std::span<double> predictions) const;

 private:
  double Transform(double score) const;

  PackedForest forest_;
  size_t outputs_;
  Objective objective_;
  Model::ForeignLink link_;
  double sigmoid_;
  double averaged_rounds_;  // 1 unless the model is a random forest.
};

}  // namespace muster
