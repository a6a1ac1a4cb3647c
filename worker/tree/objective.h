// The losses: their derivatives, and what their scores mean.
#pragma once

#include <algorithm>

#include "worker/tree/portable_math.h"

namespace muster {

enum class Objective {
  kRegression,
  kL1,
  kQuantile,
  kHuber,
  kPoisson,
  kGamma,
  kTweedie,
  kBinary,
  kCrossEntropy,
  kMulticlass,
  kLambdarank,
};

// The first and second derivative of one row's weighted loss by its score.
struct Derivatives {
  float gradient;
  float hessian;
};

MUSTER_HOST_DEVICE Derivatives Differentiate(Objective objective, double score, double label,
                                             double weight) {
  if (objective == Objective::kRegression) {
    return {static_cast<float>((score - label) * weight), static_cast<float>(weight)};
  }
  // The probability of the wrong class, which keeps its precision as it nears zero.
  const double sign = 1 - 2 * label;
  const double wrong = Logistic(sign * score);
  return {static_cast<float>(sign * wrong * weight),
          static_cast<float>(wrong * (1 - wrong) * weight)};
}

// What a sum of leaves predicts: a value, or the probability of the second class.
MUSTER_HOST_DEVICE double Prediction(Objective objective, double score) {
  return objective == Objective::kBinary ? Logistic(score) : score;
}

// Keeps logarithms of probabilities finite.
inline constexpr double kLeastProbability = 1e-15;

// The constant score of least loss, given the weighted mean of the labels.
inline double StartingScore(Objective objective, double mean_label) {
  if (objective == Objective::kRegression) return mean_label;
  const double p = std::clamp(mean_label, kLeastProbability, 1 - kLeastProbability);
  return Log(p / (1 - p));
}

}  // namespace muster
