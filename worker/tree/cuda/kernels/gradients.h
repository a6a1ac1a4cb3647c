// Kernels that differentiate the loss. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/eval/metric_terms.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/objective.h"
#include "worker/tree/ranking.h"

namespace muster {

// One block per query. Each pair is visited twice, once for either of its rows, because the lower
// row's sums are of doubles and must be taken in order.
struct RankKernel {
  static constexpr char kName[] = "rank";
  static constexpr int kThreads = 128;
  static constexpr int kThreadsPerLeader = 4;
  struct Shared {};
  struct Place {
    Contender contender;
    PullSums leading;  // Over the rows below it.
    uint32_t row;
  };

  RowScores data;
  Derivatives* derivatives;
  const uint32_t* query_starts;
  const double* discounts;
  const double* inverse_ideal_gains;
  Place* scratch;  // One for every row.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t first = query_starts[block.index()];
    const auto rows = static_cast<int>(query_starts[block.index() + 1] - first);
    if (rows == 0) return;
    Place* places = scratch + first;
    ForEach(block, first, first + rows, [&](uint32_t row) {
      const int i = PositionOf(data.scores + first, rows, row - first);
      places[i] = {{data.scores[row], 0, RelevanceGain(data.labels[row]), discounts[i]}, {}, row};
    });
    const QueryFormulas formulas(data.loss, places[0].contender.score,
                                 places[rows - 1].contender.score,
                                 inverse_ideal_gains[block.index()]);
    ForEach(block, 0, rows, [&](uint32_t i) {
      places[i].contender.strength = formulas.Strength(places[i].contender.score);
    });

    const int leaders = formulas.Leaders(rows);
    Local<Block, int64_t> total_pulls;
    block.Phase([&](int thread) {
      total_pulls[thread] = 0;
      for (int item = thread; item < leaders * kThreadsPerLeader; item += kThreads) {
        const int i = item / kThreadsPerLeader;
        const Contender leader = places[i].contender;
        PullSums sums{};
        for (int j = i + 1 + item % kThreadsPerLeader; j < rows; j += kThreadsPerLeader) {
          sums.Add(formulas.Between(leader, places[j].contender));
        }
        AtomicAdd(places[i].leading.pull, sums.pull);
        AtomicAdd(places[i].leading.curvature, sums.curvature);
        total_pulls[thread] += sums.magnitude;
      }
    });
    const double norm = formulas.Norm(block.Scan(total_pulls));

    ForEach(block, 0, rows, [&](int j) {
      const Place place = places[j];
      Force sum{};
      for (int i = 0; i < j && i < leaders; ++i) {
        sum = sum + formulas.Between(places[i].contender, place.contender);
      }
      if (j < leaders) sum = sum + place.leading.OnLeader();
      derivatives[place.row] = formulas.Finish(sum, norm, data.WeightOf(place.row));
    });
  }
};

// `counts` starts at zero. For a ranking, follows RankKernel.
struct GradientKernel {
  static constexpr char kName[] = "gradients";
  static constexpr int kThreads = kExponents;
  struct Shared {
    uint32_t gradient[kExponents];
    uint32_t hessian[kExponents];
  };

  RowScores data;
  Derivatives* derivatives;
  int output;
  double* shifts;  // For several outputs: each row's SoftmaxShift, written with the first.
  ExponentCounts* counts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    block.Phase([&](int thread) { shared.gradient[thread] = shared.hessian[thread] = 0; });
    ForEachInLaunch(block, data.rows, [&](uint32_t row) {
      const Derivatives d = derivatives[row] = DerivativesOf(row);
      AtomicAdd(shared.gradient[ExponentOf(d.gradient)], 1);
      AtomicAdd(shared.hessian[ExponentOf(d.hessian)], 1);
    });
    block.Each([&](int e) {
      if (shared.gradient[e] != 0) AtomicAdd(counts->gradient[e], shared.gradient[e]);
      if (shared.hessian[e] != 0) AtomicAdd(counts->hessian[e], shared.hessian[e]);
    });
  }

  MUSTER_HOST_DEVICE Derivatives DerivativesOf(uint32_t row) const {
    const Loss& loss = data.loss;
    if (loss.objective == Objective::kLambdarank) return derivatives[row];
    ScoredRow scored{data.scores[data.rows * output + row], data.labels[row], data.WeightOf(row)};
    if (loss.objective == Objective::kMulticlass) {
      if (output == 0) SoftmaxShift<1>(data.scores + row, data.rows, loss.outputs, 1, shifts + row);
      scored.score -= shifts[row];
    }
    return Differentiate(loss.objective, loss, output, scored);
  }
};

}  // namespace muster
