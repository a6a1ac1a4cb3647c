#include "worker/tree/eval/evaluated_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/status.h"
#include "worker/comm/host_collectives.h"
#include "worker/tree/eval/metric_terms.h"
#include "worker/tree/ranking.h"

namespace muster {
namespace {

absl::StatusOr<double> Total(std::span<const double> terms, Communicator& ranks) {
  ExactSum sum;
  for (const double term : terms) sum.Add(term);
  return sum.Total(ranks);
}

absl::Status WeighQueries(EvaluatedSet& set) {
  const Shard& shard = set.shard;
  for (size_t query = 0; query + 1 < shard.query_starts.size(); ++query) {
    const uint32_t first = shard.query_starts[query];
    const uint32_t rows = shard.query_starts[query + 1] - first;
    double weight = 1;
    if (!shard.weights.empty()) {
      const auto begin = shard.weights.begin() + first;
      weight = std::accumulate(begin, begin + rows, 0.0) / std::max(rows, 1U);
    }
    set.query_weights.push_back(weight);
  }
  MUSTER_ASSIGN_OR_RETURN(set.total_query_weight, Total(set.query_weights, set.mesh.host_world));
  return absl::OkStatus();
}

absl::Status PreparePairs(EvaluatedSet& set) {
  const Shard& shard = set.shard;
  Communicator& ranks = set.mesh.host_world;
  std::vector<double> positive_weights;
  std::vector<double> negative_weights;
  for (uint32_t row = 0; row < shard.num_rows; ++row) {
    const bool positive = shard.labels[row] > 0;
    (positive ? set.positives : set.negatives).push_back(row);
    (positive ? positive_weights : negative_weights)
        .push_back(shard.weights.empty() ? 1 : shard.weights[row]);
  }
  MUSTER_ASSIGN_OR_RETURN(const double positive_weight, Total(positive_weights, ranks));
  MUSTER_ASSIGN_OR_RETURN(const double negative_weight, Total(negative_weights, ranks));
  const int shift = std::isnormal(negative_weight) ? 60 - std::ilogb(negative_weight) : 0;
  std::vector<int64_t> units;
  units.reserve(negative_weights.size());
  for (const double weight : negative_weights) {
    units.push_back(std::isnormal(negative_weight) ? std::llround(std::ldexp(weight, shift)) : 0);
  }

  MUSTER_ASSIGN_OR_RETURN(set.negatives_by_rank, AllGatherValue(ranks, units.size()));
  set.negative_units.resize(
      std::reduce(set.negatives_by_rank.begin(), set.negatives_by_rank.end()));
  MUSTER_RETURN_IF_ERROR(ranks.AllGather(units.data(), set.negative_units.data(),
                                         set.negatives_by_rank, DataType::kInt64, nullptr));
  const int64_t all = std::reduce(set.negative_units.begin(), set.negative_units.end());
  set.total_pairs = positive_weight * PairsWon(all, all);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EvaluatedSet> EvaluatedSet::Create(const Shard& shard,
                                                  std::span<const Metric> metrics,
                                                  const TrainingMesh& mesh) {
  EvaluatedSet set{shard, mesh};
  const auto rows = static_cast<double>(shard.num_rows);
  MUSTER_ASSIGN_OR_RETURN(set.total_weight, Total(shard.weights.empty() ? std::span(&rows, 1)
                                                                        : std::span(shard.weights),
                                                  mesh.host_world));
  for (const Metric metric : metrics) {
    if (metric.kind == Metric::Kind::kAuc) MUSTER_RETURN_IF_ERROR(PreparePairs(set));
    if (metric.kind == Metric::Kind::kNdcg) {
      set.ideal_gains[metric.positions] = IdealGains(shard, metric.positions);
    }
  }
  if (!set.ideal_gains.empty()) MUSTER_RETURN_IF_ERROR(WeighQueries(set));
  return set;
}

double EvaluatedSet::Finish(Metric metric, double terms) const {
  switch (metric.kind) {
    case Metric::Kind::kAuc:  // 1 if there is only one class, as in LightGBM.
      return total_pairs > 0 ? std::min(terms / total_pairs, 1.0) : 1;
    case Metric::Kind::kNdcg:
      return terms / total_query_weight;
    case Metric::Kind::kRmse:
      return std::sqrt(terms / total_weight);
    default:
      return terms / total_weight;
  }
}

}  // namespace muster
