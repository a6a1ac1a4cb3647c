#include "worker/tree/eval/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "common/status.h"
#include "worker/tree/eval/weighted_mean.h"
#include "worker/tree/ranking.h"

namespace muster {
namespace {

using enum Metric::Kind;

double Surprise(double probability) { return -Log(std::max(probability, kLeastProbability)); }

double RowLoss(Metric::Kind metric, const Loss& loss, double score, double label) {
  if (loss.objective == Objective::kBinary) score *= loss.sigmoid;
  if (metric == kBinaryLogloss) return Surprise(Logistic(label > 0 ? score : -score));
  const double predicted = Prediction(loss.objective, score);
  const double error = std::abs(label - predicted);
  const double mean = std::max(predicted, 1e-10);
  switch (metric) {
    case kL1:
      return error;
    case kMape:
      return error / std::max(1.0, std::abs(label));
    case kQuantile:
      return error * (label < predicted ? 1 - loss.alpha : loss.alpha);
    case kHuber:
      return error <= loss.alpha ? error * error / 2 : loss.alpha * (error - loss.alpha / 2);
    case kPoisson:
      return mean - label * Log(mean);
    case kGamma:
      return label / mean + Log(mean);
    case kTweedie: {
      const double power = loss.tweedie_variance_power;
      if (power == 1) return mean - label * Log(mean);
      return Exp((2 - power) * Log(mean)) / (2 - power) -
             label * Exp((1 - power) * Log(mean)) / (1 - power);
    }
    case kBinaryError:
      return (score > 0) != (label > 0) ? 1 : 0;
    case kCrossEntropy:
      return label * Surprise(predicted) + (1 - label) * Surprise(Logistic(-score));
    default:
      return error * error;
  }
}

void ClassLosses(Metric::Kind metric, const Loss& loss, const double* scores, size_t stride,
                 const double* labels, std::span<double> out) {
  constexpr int kBatch = 64;
  const auto rows = static_cast<int>(out.size());
  for (int i = 0; metric == kMultiLogloss && i < rows; i += kBatch) {
    SoftmaxShift<kBatch>(scores + i, stride, loss.outputs, std::min(kBatch, rows - i), &out[i]);
  }
  for (int i = 0; i < rows; ++i) {
    const double own = scores[static_cast<size_t>(labels[i]) * stride + i];
    if (metric == kMultiLogloss) {
      out[i] = Surprise(Exp(own - out[i]));
      continue;
    }
    int at_least_own = 0;
    for (int k = 0; k < loss.outputs; ++k) at_least_own += scores[k * stride + i] >= own ? 1 : 0;
    out[i] = at_least_own > 1 ? 1 : 0;
  }
}

// 1 for a query with no relevant row. Rows with equal scores keep their order.
double Ndcg(std::span<const double> scores, std::span<const double> labels, int positions) {
  const double ideal = IdealGain(labels, positions);
  if (ideal <= 0) return 1;
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto shown = std::min<int>(positions, order.size());
  std::ranges::partial_sort(order, order.begin() + shown, [&](int a, int b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  });
  double gain = 0;
  for (int i = 0; i < shown; ++i) gain += RelevanceGain(labels[order[i]]) * PositionDiscount(i);
  return gain / ideal;
}

// A query weighs the mean of its rows' weights.
absl::StatusOr<double> MeanNdcg(int positions, const Shard& shard, std::span<const double> scores,
                                Communicator& ranks) {
  const std::vector<uint32_t>& starts = shard.query_starts;
  const auto of_query = [&](std::span<const double> by_row, int64_t query) {
    return by_row.subspan(starts[query], starts[query + 1] - starts[query]);
  };
  const int64_t queries = std::max<int64_t>(std::ssize(starts) - 1, 0);
  std::vector<double> weights;
  for (int64_t query = 0; !shard.weights.empty() && query < queries; ++query) {
    const auto rows = of_query(shard.weights, query);
    weights.push_back(std::accumulate(rows.begin(), rows.end(), 0.0) /
                      std::max<size_t>(rows.size(), 1));
  }
  return WeightedMean(queries, weights, ranks, [&](int64_t query, std::span<double> values) {
    for (double& value : values) {
      value = Ndcg(of_query(scores, query), of_query(shard.labels, query), positions);
      ++query;
    }
  });
}

}  // namespace

absl::StatusOr<double> MeanMetric(Metric metric, const Loss& loss, const Shard& shard,
                                  std::span<const double> scores, Communicator& ranks) {
  if (metric.kind == kNdcg) return MeanNdcg(metric.positions, shard, scores, ranks);
  const auto losses = [&](int64_t first, std::span<double> out) {
    if (loss.outputs > 1) {
      return ClassLosses(metric.kind, loss, &scores[first], shard.num_rows, &shard.labels[first],
                         out);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = RowLoss(metric.kind, loss, scores[first + i], shard.labels[first + i]);
    }
  };
  MUSTER_ASSIGN_OR_RETURN(const double mean,
                          WeightedMean(shard.num_rows, shard.weights, ranks, losses));
  return metric.kind == kRmse ? std::sqrt(mean) : mean;
}

}  // namespace muster
