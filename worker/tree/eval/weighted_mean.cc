#include "worker/tree/eval/weighted_mean.h"

#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/parallel.h"
#include "worker/tree/eval/exact_sum.h"

namespace muster {

absl::StatusOr<double> WeightedMean(int64_t rows, std::span<const double> weights,
                                    Communicator& ranks, RowValuesFunction values_of) {
  constexpr int64_t kBlockRows = 512;
  struct alignas(64) Sums {
    ExactSum values;
    ExactSum weights;
  };
  std::vector<Sums> threads(ThreadCount());
  ParallelRanges(rows, kBlockRows, [&](int64_t begin, int64_t end, int thread) {
    Sums& sums = threads[thread];
    double values[kBlockRows];
    values_of(begin, std::span(values, end - begin));
    for (int64_t row = begin; row < end; ++row) {
      sums.values.Add(values[row - begin] * (weights.empty() ? 1 : weights[row]));
      if (!weights.empty()) sums.weights.Add(weights[row]);
    }
  });
  Sums all;
  if (weights.empty()) all.weights.Add(static_cast<double>(rows));
  for (const Sums& sums : threads) {
    all.values.Add(sums.values);
    all.weights.Add(sums.weights);
  }
  MUSTER_ASSIGN_OR_RETURN(const double value_sum, all.values.Total(ranks));
  MUSTER_ASSIGN_OR_RETURN(const double weight_sum, all.weights.Total(ranks));
  return value_sum / weight_sum;
}

}  // namespace muster
