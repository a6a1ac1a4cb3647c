// Kernels that sum the terms of a metric. See block.h and metric_terms.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/eval/exact_sum.h"
#include "worker/tree/eval/metric_terms.h"

namespace muster {

// Adds term(0) to term(count - 1) to `sum`.
template <typename Term>
struct SumKernel {
  static constexpr char kName[] = "sum metric";
  static constexpr int kThreads = 256;
  struct Shared {
    uint32_t low[ExactSum::kWords];
    uint32_t high[ExactSum::kWords];
  };

  Term term;
  uint32_t count;
  ExactSum* sum;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    ForEach(block, 0, ExactSum::kWords, [&](int i) { shared.low[i] = shared.high[i] = 0; });
    ForEachInLaunch(block, count, [&](uint32_t i) {
      ExactSum::Spread(term(i), [&](int word, int64_t value) {
        AtomicAdd(shared.low[word], shared.high[word], value);
      });
    });
    ForEach(block, 0, ExactSum::kWords, [&](int i) {
      const int64_t value = JoinWords(shared.low[i], shared.high[i]);
      if (value != 0) AtomicAdd(sum->word(i), value);
    });
  }
};

struct RowTerm {
  RowScores rows;
  Metric::Kind metric;

  MUSTER_HOST_DEVICE double operator()(uint32_t row) const {
    double term = 0;
    rows.Terms<1>(metric, row, 1, &term);
    return term;
  }
};

// Writes, from the start of each query, the labels at its first positions. One block per query.
struct OrderLabelsKernel {
  static constexpr char kName[] = "order labels";
  static constexpr int kThreads = 32;
  struct Shared {};

  RowScores rows;
  const uint32_t* query_starts;
  uint32_t positions;
  double* ordered;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t first = query_starts[block.index()];
    const uint32_t end = query_starts[block.index() + 1];
    Candidate last{};
    for (uint32_t position = 0; position < positions && first + position < end; ++position) {
      Local<Block, Candidate> candidates;
      block.Each([&](int thread) {
        Candidate& best = candidates[thread] = {0, INT32_MAX};
        for (uint32_t row = first + thread; row < end; row += kThreads) {
          const Candidate next{SortKey(rows.scores[row]), static_cast<int>(row)};
          if ((position == 0 || last.Beats(next)) && next.Beats(best)) best = next;
        }
      });
      last = BestOf(block, candidates);
      ForEach(block, 0, 1,
              [&](int /*thread*/) { ordered[first + position] = rows.labels[last.number]; });
    }
  }
};

struct QueryTerm {
  const uint32_t* query_starts;
  const double* ordered_labels;
  const double* ideal_gains;
  const double* weights;
  int positions;

  MUSTER_HOST_DEVICE double operator()(uint32_t query) const {
    const uint32_t first = query_starts[query];
    const auto rows = static_cast<int>(query_starts[query + 1] - first);
    return weights[query] * Ndcg(rows < positions ? rows : positions, ideal_gains[query],
                                 [&](int i) { return ordered_labels[first + i]; });
  }
};

// Writes the SortKey of some rows' scores.
struct ScoreKeysKernel {
  static constexpr char kName[] = "score keys";
  static constexpr int kThreads = 256;
  struct Shared {};

  const double* scores;
  const uint32_t* rows;
  uint32_t count;
  uint64_t* keys;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    ForEachInLaunch(block, count, [&](uint32_t i) { keys[i] = SortKey(scores[rows[i]]); });
  }
};

struct PositiveTerm {
  RowScores rows;
  const uint32_t* positives;
  // The negatives, sorted.
  uint32_t negatives;
  const uint64_t* keys;
  const int64_t* running_units;

  MUSTER_HOST_DEVICE double operator()(uint32_t i) const {
    const uint64_t key = SortKey(rows.scores[positives[i]]);
    const auto units_where = [&](auto holds) -> int64_t {
      const uint32_t last = LastWhere(negatives, holds);
      return negatives > 0 && holds(last) ? running_units[last] : 0;
    };
    return rows.WeightOf(positives[i]) *
           PairsWon(units_where([&](uint32_t n) { return keys[n] < key; }),
                    units_where([&](uint32_t n) { return keys[n] <= key; }));
  }
};

}  // namespace muster
