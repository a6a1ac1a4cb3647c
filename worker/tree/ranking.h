// LambdaRank: the derivatives of the rows of one query.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/objective.h"
#include "worker/tree/portable_math.h"

namespace muster {

// As in LightGBM. The rows of a query are ranked by comparing each with every other.
inline constexpr int kMaxQueryRows = 10000;

MUSTER_HOST_DEVICE double RelevanceGain(double label) {
  return static_cast<double>((1U << static_cast<int>(label)) - 1);
}
inline double PositionDiscount(int position) { return 1 / Log2(position + 2); }

// The discounted gain of the first `positions` of `labels` when they are sorted best first.
double IdealGain(std::span<const double> labels, int positions);

// What a shard's queries need that does not change from round to round.
struct RankingTables {
  RankingTables(const Shard& shard, const Loss& loss);

  std::vector<double> discounts;            // By position, for the longest query.
  std::vector<double> inverse_ideal_gains;  // By query. 0 if it has no relevant row.
};

struct RankedQuery {
  static constexpr int kScratchPerRow = 6;

  int rows;
  const double* scores;
  const double* labels;
  const double* weights;  // Null for none.
  const double* discounts;
  double inverse_ideal_gain;
  double* scratch;  // kScratchPerRow * rows.
};

// Calls write(row, Derivatives) for each row of the query.
template <typename Write>
MUSTER_HOST_DEVICE void DifferentiateQuery(const Loss& loss, const RankedQuery& query,
                                           Write write) {
  const int rows = query.rows;
  // All but `positions` are by position: by falling score, and then by row.
  double* __restrict const positions = query.scratch;
  double* __restrict const scores = positions + rows;
  double* __restrict const strengths = scores + rows;
  double* __restrict const gains = strengths + rows;
  double* __restrict const gradients = gains + rows;
  double* __restrict const hessians = gradients + rows;
  for (int row = 0; row < rows; ++row) {
    const double score = query.scores[row];
    int64_t ahead = 0;
    for (int64_t other = 0; other < rows; ++other) {
      const double rival = query.scores[other];
      ahead += (other < row ? rival >= score : rival > score) ? 1 : 0;
    }
    positions[row] = static_cast<double>(ahead);
    scores[ahead] = score;
    gains[ahead] = RelevanceGain(query.labels[row]);
  }
  for (int i = 0; i < rows; ++i) {
    strengths[i] = Exp(Clamp(loss.sigmoid * (scores[i] - scores[0]), -600, 0));
    gradients[i] = hessians[i] = 0;
  }

  // A row's sums over its partners are integers, so that their order may vary.
  constexpr double kUnits = 0x1p36;
  const bool damped = loss.lambdarank_norm && scores[0] != scores[rows - 1];
  const double least_damping = damped ? 0.01 : 1;
  const double damping_slope = damped ? 1 : 0;
  int64_t total_pull = 0;
  for (int i = 0; i < rows && i < loss.lambdarank_truncation_level; ++i) {
    int64_t own_pull = 0;
    int64_t own_curvature = 0;
    MUSTER_INDEPENDENT_ITERATIONS
    for (int j = i + 1; j < rows; ++j) {
      // What swapping the two would cost in NDCG: negative if they are now the wrong way round.
      const double stake = (gains[i] - gains[j]) * (query.discounts[i] - query.discounts[j]) *
                           query.inverse_ideal_gain;
      const double damping = least_damping + damping_slope * (scores[i] - scores[j]);
      const double inverse = 1 / ((strengths[i] + strengths[j]) * damping);
      const double pull = stake * ((stake > 0 ? strengths[j] : strengths[i]) * inverse);
      const double right = (stake > 0 ? strengths[i] : strengths[j]) * inverse * damping;
      const double curvature = __builtin_fabs(pull) * right;
      gradients[j] += pull;
      hessians[j] += curvature;
      own_pull += RoundToInt(pull * kUnits);
      own_curvature += RoundToInt(curvature * kUnits);
      total_pull += RoundToInt(__builtin_fabs(pull) * kUnits);
    }
    gradients[i] -= ToDouble(own_pull) / kUnits;
    hessians[i] += ToDouble(own_curvature) / kUnits;
  }

  const double total = 2 * loss.sigmoid * ToDouble(total_pull) / kUnits;
  const double norm = loss.lambdarank_norm && total > 0 ? Log2(1 + total) / total : 1;
  for (int row = 0; row < rows; ++row) {
    const auto i = static_cast<int>(positions[row]);
    const double factor = loss.sigmoid * norm * (query.weights != nullptr ? query.weights[row] : 1);
    write(row, Derivatives{static_cast<float>(gradients[i] * factor),
                           static_cast<float>(hessians[i] * factor * loss.sigmoid)});
  }
}

}  // namespace muster
