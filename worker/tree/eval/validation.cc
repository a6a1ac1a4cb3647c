#include "worker/tree/eval/validation.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/tree/eval/metrics.h"

namespace muster {

Validation::Validation(const Dataset& data, const TrainParams& params, bool counts_training)
    : params_(params) {
  const auto add = [&](std::string prefix, const Shard& shard) {
    sets_.push_back(
        {std::move(prefix), shard, RowPartition(shard, data.features), shard.initial_scores});
    sets_.back().scores.resize(shard.num_rows * params.loss.outputs);
  };
  if (params.metrics.empty()) return;
  for (const Shard& shard : data.valid) {
    add(sets_.empty() ? "" : absl::StrFormat("valid_%d.", sets_.size() + 1), shard);
  }
  static const Shard no_rows;
  if (params.is_provide_training_metric) add("training.", counts_training ? data.train : no_rows);
}

void Validation::Add(int output, const BinnedTree& tree) {
  for (Set& set : sets_) {
    set.partition.Reset();
    set.partition.AddTree(tree, set.scores.data() + output * set.shard.num_rows);
  }
}

absl::StatusOr<std::vector<MetricValue>> Validation::Evaluate(Communicator& ranks, size_t metrics) {
  std::vector<MetricValue> values;
  for (Set& set : sets_) {
    for (const Metric metric :
         std::span(params_.metrics).first(std::min(metrics, params_.metrics.size()))) {
      MUSTER_ASSIGN_OR_RETURN(const double value, Evaluate(set, metric, ranks));
      values.push_back({set.prefix + MetricName(metric), value});
    }
  }
  return values;
}

absl::StatusOr<double> Validation::Evaluate(Set& set, Metric metric, Communicator& ranks) const {
  if (metric.kind != Metric::Kind::kAuc) {
    return MeanMetric(metric, params_.loss, set.shard, set.scores, ranks);
  }
  if (!set.auc) {
    MUSTER_ASSIGN_OR_RETURN(set.auc, Auc::Create(set.shard, ranks));
  }
  return set.auc->Evaluate(set.scores, ranks);
}

}  // namespace muster
