// The derivatives of one query's rows, on one thread. See ranking.h.
#pragma once

#include <cstdint>

#include "worker/simd/vectorize.h"
#include "worker/tree/ranking.h"

namespace muster {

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
[[gnu::always_inline]] inline void DifferentiateQuery(const Loss& loss, const RankedQuery& query,
                                                      Write write) {
  const int rows = query.rows;
  if (rows == 0) return;
  // All but `positions` are by position.
  double* __restrict const positions = query.scratch;
  double* __restrict const scores = positions + rows;
  double* __restrict const strengths = scores + rows;
  double* __restrict const gains = strengths + rows;
  double* __restrict const pulls = gains + rows;
  double* __restrict const curvatures = pulls + rows;
  for (int row = 0; row < rows; ++row) {
    const int64_t i = PositionOf(query.scores, rows, row);
    positions[row] = static_cast<double>(i);
    scores[i] = query.scores[row];
    gains[i] = RelevanceGain(query.labels[row]);
  }
  const QueryFormulas formulas(loss, scores[0], scores[rows - 1], query.inverse_ideal_gain);
  for (int i = 0; i < rows; ++i) {
    strengths[i] = formulas.Strength(scores[i]);
    pulls[i] = curvatures[i] = 0;
  }

  int64_t magnitude = 0;
  for (int i = 0; i < formulas.Leaders(rows); ++i) {
    const Contender leader{scores[i], strengths[i], gains[i], query.discounts[i]};
    PullSums sums{};
    MUSTER_INDEPENDENT_ITERATIONS
    for (int j = i + 1; j < rows; ++j) {
      const Force force =
          formulas.Between(leader, {scores[j], strengths[j], gains[j], query.discounts[j]});
      pulls[j] += force.pull;
      curvatures[j] += force.curvature;
      sums.Add(force);
    }
    pulls[i] += sums.OnLeader().pull;
    curvatures[i] += sums.OnLeader().curvature;
    magnitude += sums.magnitude;
  }

  const double norm = formulas.Norm(magnitude);
  for (int row = 0; row < rows; ++row) {
    const auto i = static_cast<int>(positions[row]);
    write(row, formulas.Finish({pulls[i], curvatures[i]}, norm,
                               query.weights != nullptr ? query.weights[row] : 1));
  }
}

}  // namespace muster
