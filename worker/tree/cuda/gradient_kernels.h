// Kernels that differentiate the loss. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/block.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/objective.h"
#include "worker/tree/ranking.h"

namespace muster {

struct LossRows {
  Loss loss;
  uint32_t rows;
  const double* scores;  // One output's after another.
  const double* labels;
  const double* weights;  // Null for none.
  Derivatives* derivatives;
};

// One thread per query.
struct RankKernel {
  static constexpr int kThreads = 32;
  struct Shared {};

  LossRows data;
  uint32_t queries;
  const uint32_t* query_starts;
  const double* discounts;
  const double* inverse_ideal_gains;
  double* scratch;  // RankedQuery::kScratchPerRow for every row.

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    ForEach<kThreads>(block, block.index() * kThreads, kThreads, queries, [&](uint32_t query) {
      const size_t first = query_starts[query];
      DifferentiateQuery(
          data.loss,
          {static_cast<int>(query_starts[query + 1] - first), data.scores + first,
           data.labels + first, data.weights != nullptr ? data.weights + first : nullptr, discounts,
           inverse_ideal_gains[query], scratch + RankedQuery::kScratchPerRow * first},
          [&](int row, Derivatives d) { data.derivatives[first + row] = d; });
    });
  }
};

// Also lists every row in `order`. `counts` starts at zero. For a ranking, follows RankKernel.
struct GradientKernel {
  static constexpr int kThreads = kExponents;
  static constexpr uint32_t kBlockRows = 16 * kThreads;
  struct Shared {
    uint32_t gradient[kExponents];
    uint32_t hessian[kExponents];
  };

  LossRows data;
  int output;
  double* shifts;  // For several outputs: each row's SoftmaxShift, written with the first.
  uint32_t* order;
  ExponentCounts* counts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    block.Phase([&](int thread) { shared.gradient[thread] = shared.hessian[thread] = 0; });
    ForEach<kThreads>(block, block.index() * kBlockRows, kBlockRows, data.rows, [&](uint32_t row) {
      const Derivatives d = data.derivatives[row] = DerivativesOf(row);
      order[row] = row;
      AtomicAdd(shared.gradient[ExponentOf(d.gradient)], 1);
      AtomicAdd(shared.hessian[ExponentOf(d.hessian)], 1);
    });
    block.Phase([&](int e) {
      if (shared.gradient[e] != 0) AtomicAdd(counts->gradient[e], shared.gradient[e]);
      if (shared.hessian[e] != 0) AtomicAdd(counts->hessian[e], shared.hessian[e]);
    });
  }

  MUSTER_HOST_DEVICE Derivatives DerivativesOf(uint32_t row) const {
    const Loss& loss = data.loss;
    if (loss.objective == Objective::kLambdarank) return data.derivatives[row];
    double score = data.scores[size_t{data.rows} * output + row];
    if (loss.objective == Objective::kMulticlass) {
      if (output == 0) SoftmaxShift<1>(data.scores + row, data.rows, loss.outputs, 1, shifts + row);
      score -= shifts[row];
    }
    return Differentiate(
        loss.objective, loss, output,
        {score, data.labels[row], data.weights != nullptr ? data.weights[row] : 1});
  }
};

}  // namespace muster
