// Every metric is an exact sum of weighted terms, over a total that the scores do not affect. These
// are the terms, as LightGBM defines them: one for each row, query or positive row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/tree/objective.h"
#include "worker/tree/params.h"
#include "worker/tree/portable_math.h"
#include "worker/tree/ranking.h"

namespace muster {

MUSTER_HOST_DEVICE double AtLeast(double value, double least) {
  return value < least ? least : value;
}
MUSTER_HOST_DEVICE double Surprise(double probability) {
  return -Log(AtLeast(probability, kLeastProbability));
}

// For a model with one output.
MUSTER_HOST_DEVICE double RowLoss(Metric::Kind metric, const Loss& loss, double score,
                                  double label) {
  using Kind = Metric::Kind;
  if (loss.objective == Objective::kBinary) score *= loss.sigmoid;
  if (metric == Kind::kBinaryLogloss) return Surprise(Logistic(label > 0 ? score : -score));
  const double predicted = Prediction(loss.objective, score);
  const double error = __builtin_fabs(label - predicted);
  const double mean = AtLeast(predicted, 1e-10);
  switch (metric) {
    case Kind::kL1:
      return error;
    case Kind::kMape:
      return error / AtLeast(__builtin_fabs(label), 1);
    case Kind::kQuantile:
      return error * (label < predicted ? 1 - loss.alpha : loss.alpha);
    case Kind::kHuber:
      return error <= loss.alpha ? error * error / 2 : loss.alpha * (error - loss.alpha / 2);
    case Kind::kPoisson:
      return mean - label * Log(mean);
    case Kind::kGamma:
      return label / mean + Log(mean);
    case Kind::kTweedie: {
      const double power = loss.tweedie_variance_power;
      if (power == 1) return mean - label * Log(mean);
      return Exp((2 - power) * Log(mean)) / (2 - power) -
             label * Exp((1 - power) * Log(mean)) / (1 - power);
    }
    case Kind::kBinaryError:
      return (score > 0) != (label > 0) ? 1 : 0;
    case Kind::kCrossEntropy:
      return label * Surprise(predicted) + (1 - label) * Surprise(Logistic(-score));
    default:
      return error * error;
  }
}

// Rows with their scores, in the memory of whichever device reads them.
struct RowScores {
  Loss loss;
  size_t rows;
  const double* scores;  // One output's after another.
  const double* labels;
  const double* weights;  // Null for none.

  MUSTER_HOST_DEVICE double WeightOf(size_t row) const {
    return weights != nullptr ? weights[row] : 1;
  }

  // Writes the terms of `count` rows from `first`, for a metric that is a mean over rows.
  template <int kMaxCount>
  MUSTER_HOST_DEVICE void Terms(Metric::Kind metric, size_t first, int count, double* terms) const {
    if (metric == Metric::Kind::kMultiLogloss) {
      SoftmaxShift<kMaxCount>(scores + first, rows, loss.outputs, count, terms);
    }
    for (int i = 0; i < count; ++i) {
      const size_t row = first + i;
      terms[i] = WeightOf(row) *
                 (loss.outputs == 1 ? RowLoss(metric, loss, scores[row], labels[row])
                  : metric == Metric::Kind::kMultiLogloss ? Surprise(Exp(OwnScore(row) - terms[i]))
                                                          : ClassError(row));
    }
  }

  MUSTER_HOST_DEVICE double OwnScore(size_t row) const {
    return scores[static_cast<size_t>(labels[row]) * rows + row];
  }
  MUSTER_HOST_DEVICE double ClassError(size_t row) const {
    int at_least_own = 0;
    for (int k = 0; k < loss.outputs; ++k) {
      at_least_own += scores[k * rows + row] >= OwnScore(row) ? 1 : 0;
    }
    return at_least_own > 1 ? 1 : 0;
  }
};

// 1 for a query with no relevant row. Rows with equal scores keep their order.
template <typename LabelAt>
MUSTER_HOST_DEVICE double Ndcg(int shown, double ideal_gain, LabelAt label_at) {
  if (ideal_gain <= 0) return 1;
  double gain = 0;
  for (int i = 0; i < shown; ++i) gain += RelevanceGain(label_at(i)) * PositionDiscount(i);
  return gain / ideal_gain;
}

// For AUC, from the units of the negatives that score less than a positive row, and of those that
// score no more: ties count half.
MUSTER_HOST_DEVICE double PairsWon(int64_t less, int64_t no_more) {
  return ToDouble(less + no_more) * 0x1p-63;
}

}  // namespace muster
