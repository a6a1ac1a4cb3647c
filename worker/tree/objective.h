// The losses: their derivatives, and what their scores mean.
#pragma once

#include <cstddef>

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

// An objective with its settings, which have LightGBM's names.
struct Loss {
  Objective objective = Objective::kRegression;
  int outputs = 1;  // Scores per row.
  double alpha = 0.9;
  double sigmoid = 1;
  double poisson_max_delta_step = 0.7;
  double tweedie_variance_power = 1.5;
  int lambdarank_truncation_level = 30;
  bool lambdarank_norm = true;

  // Whether a leaf's value is a quantile of its rows' residuals, and which.
  bool has_quantile_leaves() const {
    return objective == Objective::kL1 || objective == Objective::kQuantile;
  }
  double quantile() const { return objective == Objective::kL1 ? 0.5 : alpha; }
};

// The first and second derivative of one row's weighted loss by its score.
struct alignas(8) Derivatives {
  float gradient;
  float hessian;
};

struct ScoredRow {
  double score;  // For kMulticlass, less the row's SoftmaxShift.
  double label;
  double weight;
};

// `objective` is the loss's, given apart so that a loop can be compiled for each. A ranking has no
// derivatives of one row alone: see ranking.h.
MUSTER_HOST_DEVICE Derivatives Differentiate(Objective objective, const Loss& loss, int output,
                                             ScoredRow row) {
  const auto [score, label, weight] = row;
  const double error = score - label;
  double gradient = 0;
  double hessian = 1;
  switch (objective) {
    case Objective::kRegression:
      gradient = error;
      break;
    case Objective::kL1:
      gradient = (error > 0 ? 1.0 : 0.0) - (error < 0 ? 1.0 : 0.0);
      break;
    case Objective::kQuantile:
      gradient = error >= 0 ? 1 - loss.alpha : -loss.alpha;
      break;
    case Objective::kHuber:
      gradient = Clamp(error, -loss.alpha, loss.alpha);
      break;
    case Objective::kPoisson:
      gradient = Exp(score) - label;
      hessian = Exp(score + loss.poisson_max_delta_step);
      break;
    case Objective::kGamma:
      hessian = label * Exp(-score);
      gradient = 1 - hessian;
      break;
    case Objective::kTweedie: {
      const double power = loss.tweedie_variance_power;
      const double predicted = Exp((2 - power) * score);
      const double observed = label * Exp((1 - power) * score);
      gradient = predicted - observed;
      hessian = (2 - power) * predicted - (1 - power) * observed;
      break;
    }
    case Objective::kBinary: {
      // The probability of the wrong class, which keeps its precision as it nears zero.
      const double slope = (1 - 2 * label) * loss.sigmoid;
      const double wrong = Logistic(slope * score);
      gradient = slope * wrong;
      hessian = slope * gradient * (1 - wrong);
      break;
    }
    case Objective::kCrossEntropy: {
      const double p = Logistic(score);
      gradient = p - label;
      hessian = p * (1 - p);
      break;
    }
    case Objective::kMulticlass: {
      const double p = Exp(score < 0 ? score : 0);
      gradient = p - (label == output ? 1.0 : 0.0);
      hessian = loss.outputs / (loss.outputs - 1.0) * p * (1 - p);
      break;
    }
    case Objective::kLambdarank:
      break;
  }
  return {static_cast<float>(gradient * weight), static_cast<float>(hessian * weight)};
}

// For `count` rows at once, what to take from each of a row's scores to leave the logarithms of the
// classes' probabilities. Output k of row i is scores[k * stride + i].
template <int kMaxCount>
MUSTER_HOST_DEVICE void SoftmaxShift(const double* scores, size_t stride, int outputs, int count,
                                     double* shifts) {
  double highest[kMaxCount];
  double sums[kMaxCount] = {};
  for (int i = 0; i < count; ++i) highest[i] = scores[i];
  for (int k = 1; k < outputs; ++k) {
    const double* next = scores + k * stride;
    for (int i = 0; i < count; ++i) highest[i] = next[i] > highest[i] ? next[i] : highest[i];
  }
  for (int k = 0; k < outputs; ++k) {
    for (int i = 0; i < count; ++i) sums[i] += Exp(scores[k * stride + i] - highest[i]);
  }
  for (int i = 0; i < count; ++i) shifts[i] = highest[i] + Log(sums[i]);
}

// How a score becomes a prediction.
enum class Link { kIdentity, kExp, kLogistic, kSoftmax };

MUSTER_HOST_DEVICE Link LinkOf(Objective objective) {
  switch (objective) {
    case Objective::kPoisson:
    case Objective::kGamma:
    case Objective::kTweedie:
      return Link::kExp;
    case Objective::kBinary:
    case Objective::kCrossEntropy:
      return Link::kLogistic;
    case Objective::kMulticlass:
      return Link::kSoftmax;
    default:
      return Link::kIdentity;
  }
}

// What a sum of leaves predicts. A binary score comes multiplied by its sigmoid, and a multiclass
// one less its SoftmaxShift.
MUSTER_HOST_DEVICE double Prediction(Objective objective, double score) {
  const Link link = LinkOf(objective);
  if (link == Link::kIdentity) return score;
  return link == Link::kLogistic ? Logistic(score) : Exp(score);
}

// Keeps logarithms of probabilities finite.
inline constexpr double kLeastProbability = 1e-15;

}  // namespace muster
