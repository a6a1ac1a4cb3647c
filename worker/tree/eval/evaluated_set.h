#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/eval/exact_sum.h"
#include "worker/tree/mesh.h"
#include "worker/tree/params.h"

namespace muster {

// What the metrics need to know about a set of rows, apart from its scores. What only some metric
// needs is empty unless that one is asked for.
struct EvaluatedSet {
  // Every rank calls it, with its own part of the set. The arguments outlive the result.
  static absl::StatusOr<EvaluatedSet> Create(const Shard& shard, std::span<const Metric> metrics,
                                             const TrainingMesh& mesh);

  // The metric's value, from the total of its terms over all ranks.
  double Finish(Metric metric, double terms) const;

  const Shard& shard;
  const TrainingMesh& mesh;
  double total_weight = 0;

  // For NDCG. A query weighs the mean of its rows' weights.
  std::vector<double> query_weights;
  std::map<int, std::vector<double>> ideal_gains;  // By Metric::positions, then query.
  double total_query_weight = 0;

  // For AUC. Each rank compares its positives with the negatives of all ranks.
  std::vector<uint32_t> positives;
  std::vector<uint32_t> negatives;
  std::vector<size_t> negatives_by_rank;
  std::vector<int64_t> negative_units;  // Of all ranks: their weights, summing to less than 2^62.
  double total_pairs = 0;
};

}  // namespace muster
