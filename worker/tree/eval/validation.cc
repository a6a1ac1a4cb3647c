#include "worker/tree/eval/validation.h"

#include <algorithm>
#include <utility>

#include "common/status.h"

namespace muster {

absl::StatusOr<Validation> Validation::Create(const Dataset& data, const TrainParams& params,
                                              const TrainingMesh& mesh, Scorer score) {
  Validation validation(params);
  if (params.metrics.empty()) return validation;
  const auto add = [&](std::string prefix, const Shard& shard) -> absl::Status {
    MUSTER_ASSIGN_OR_RETURN(EvaluatedSet facts, EvaluatedSet::Create(shard, params.metrics, mesh));
    Set set{std::move(prefix), std::make_unique<EvaluatedSet>(std::move(facts))};
    set.rows = score(*set.facts);
    validation.sets_.push_back(std::move(set));
    return absl::OkStatus();
  };
  for (size_t i = 0; i < data.valid.size(); ++i) {
    MUSTER_RETURN_IF_ERROR(add(i == 0 ? "" : absl::StrFormat("valid_%d.", i + 1), data.valid[i]));
  }
  if (params.is_provide_training_metric) {
    // Of the ranks that share a row block, one counts it.
    static const Shard no_rows;
    MUSTER_RETURN_IF_ERROR(
        add("training.", mesh.place().feature_block == 0 ? data.train : no_rows));
  }
  return validation;
}

void Validation::Add(int output, const BinnedTree& tree) {
  for (Set& set : sets_) set.rows->AddTree(output, tree);
}

absl::StatusOr<std::vector<MetricValue>> Validation::Evaluate(size_t metrics) {
  std::vector<MetricValue> values;
  for (Set& set : sets_) {
    for (const Metric metric :
         std::span(params_.metrics).first(std::min(metrics, params_.metrics.size()))) {
      MUSTER_ASSIGN_OR_RETURN(const ExactSum own, set.rows->SumTerms(metric));
      MUSTER_ASSIGN_OR_RETURN(const double all, own.Total(set.facts->mesh.host_world));
      values.push_back({set.prefix + MetricName(metric), set.facts->Finish(metric, all)});
    }
  }
  return values;
}

}  // namespace muster
