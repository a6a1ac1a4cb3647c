#include "worker/tree/train.h"

#include <cmath>
#include <memory>

#include "common/status.h"
#include "worker/tree/cpu/cpu_kernels.h"
#include "worker/tree/cuda/cuda_kernels.h"
#include "worker/tree/grower.h"
#include "worker/tree/metrics.h"
#include "worker/tree/validation.h"

namespace muster {
namespace {

MeshPlace PlaceIn(const TrainingMesh& mesh) {
  const int feature_blocks = mesh.world.size() / mesh.rows.size();
  return {mesh.rows.size(), mesh.rows.rank(), feature_blocks, mesh.world.rank() % feature_blocks};
}

absl::StatusOr<double> FindStartingScore(const Shard& rows, Objective objective,
                                         const TrainingMesh& mesh) {
  MUSTER_ASSIGN_OR_RETURN(const double mean,
                          WeightedMean(rows, PlaceIn(mesh).feature_block == 0, mesh.host_world,
                                       [&](int64_t row) { return rows.labels[row]; }));
  if (!std::isfinite(mean)) {
    return InvalidArgument("the labels have no weighted mean: the weights are all 0, or too large");
  }
  return StartingScore(objective, mean);
}

absl::StatusOr<std::vector<MetricValue>> Evaluate(std::span<ValidationSet> sets,
                                                  const TrainParams& params, Communicator& ranks) {
  std::vector<MetricValue> values;
  for (size_t i = 0; i < sets.size(); ++i) {
    const std::string prefix = i == 0 ? "" : absl::StrFormat("valid_%d.", i + 1);
    for (const Metric metric : params.metrics) {
      MUSTER_ASSIGN_OR_RETURN(const double value,
                              sets[i].Evaluate(metric, params.objective, ranks));
      values.push_back({prefix + MetricName(metric), value});
    }
  }
  return values;
}

Model EmptyModel(const Dataset& data, Objective objective) {
  Model model{.objective = objective, .schema = data.schema};
  for (const FeatureBins& bins : data.features) {
    model.feature_ranges.push_back({bins.min_value, bins.max_value});
  }
  return model;
}

// LightGBM's format has no starting score: it is part of the first tree.
void FoldIn(double starting_score, Tree& first) {
  for (Tree::Leaf& leaf : first.leaves) leaf.value += starting_score;
  for (Tree::Split& split : first.splits) split.value += starting_score;
  first.shrinkage = 1;
}

}  // namespace

absl::StatusOr<TrainResult> Train(const Dataset& data, const TrainParams& params,
                                  const TrainingMesh& mesh, Gpu* gpu,
                                  const RoundCallback& on_round) {
  MUSTER_ASSIGN_OR_RETURN(const double starting_score,
                          FindStartingScore(data.train, params.objective, mesh));
  const HistogramLayout layout(data.features, PlaceIn(mesh));
  const KernelInputs inputs{data.train, layout, params.objective, params.split, starting_score};
  MUSTER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernels> kernels,
                          gpu == nullptr ? MakeCpuKernels(inputs) : MakeCudaKernels(inputs, *gpu));
  MUSTER_ASSIGN_OR_RETURN(Grower grower, Grower::Create({params, data.features, layout, *kernels,
                                                         mesh.world, mesh.rows}));
  std::vector<ValidationSet> validation;
  validation.reserve(data.valid.size());
  for (const Shard& shard : data.valid) validation.emplace_back(shard, starting_score);

  TrainResult result{.model = EmptyModel(data, params.objective)};
  std::vector<Tree>& trees = result.model.trees;
  for (int round = 1; round <= params.num_iterations; ++round) {
    MUSTER_ASSIGN_OR_RETURN(const GrownTree grown, grower.Grow());
    // Without a split the scores stay as they are, so no later round would find one.
    const bool exhausted = grown.splits().empty();
    if (!exhausted || trees.empty()) trees.push_back(grown.tree());
    if (exhausted) break;

    for (ValidationSet& set : validation) set.Add(grown);
    RoundReport report{.round = round};
    if (round % params.metric_freq == 0) {
      MUSTER_ASSIGN_OR_RETURN(report.metrics, Evaluate(validation, params, mesh.host_world));
    }
    MUSTER_RETURN_IF_ERROR(on_round(report));
  }
  FoldIn(starting_score, trees.front());
  MUSTER_ASSIGN_OR_RETURN(result.metrics, Evaluate(validation, params, mesh.host_world));
  return result;
}

}  // namespace muster
