#include "worker/tree/train.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "common/status.h"
#include "worker/comm/host_collectives.h"
#include "worker/tree/cpu/cpu_kernels.h"
#include "worker/tree/cuda/cuda_kernels.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/eval/early_stopping.h"
#include "worker/tree/grow/grower.h"
#include "worker/tree/label_summary.h"
#include "worker/tree/ranking.h"

namespace muster {
namespace {

// What every rank must know about all the shards.
struct ShardFacts {
  uint32_t longest_query = 0;
  bool weighted = false;
  int64_t spare_gpu_bytes = 0;  // What histograms may take on the fullest GPU.
};

absl::StatusOr<ShardFacts> GatherFacts(const Dataset& data, const TrainParams& params, Gpu* gpu,
                                       Communicator& ranks) {
  ShardFacts all{.longest_query = LongestQuery(data.train),
                 .weighted = !data.train.weights.empty()};
  if (gpu != nullptr) {
    all.spare_gpu_bytes =
        (static_cast<int64_t>(gpu->FreeBytes()) - GpuBytesForRows(data, params)) / 4;
  }
  MUSTER_ASSIGN_OR_RETURN(const std::vector<ShardFacts> each, AllGatherValue(ranks, all));
  for (const ShardFacts& facts : each) {
    all = {std::max(all.longest_query, facts.longest_query), all.weighted || facts.weighted,
           std::min(all.spare_gpu_bytes, facts.spare_gpu_bytes)};
  }
  return all;
}

absl::Status CheckFit(const TrainParams& params, const Dataset& data, const ShardFacts& facts,
                      const Model* base) {
  const std::vector<int>& monotone = params.monotone_constraints;
  if (!monotone.empty() && monotone.size() != data.features.size()) {
    return InvalidArgument("monotone_constraints has %d values, but there are %d features",
                           monotone.size(), data.features.size());
  }
  for (size_t f = 0; f < monotone.size(); ++f) {
    if (monotone[f] != 0 && data.features[f].is_categorical()) {
      return InvalidArgument("monotone_constraints: feature '%s' is categorical",
                             data.schema.column_names[data.schema.feature_columns[f]]);
    }
  }
  if (params.header.value_or(data.schema.has_names) != data.schema.has_names) {
    return InvalidArgument("header=%s, but the data's first line was read as %s",
                           *params.header ? "true" : "false",
                           *params.header ? "a row" : "a header");
  }
  if (params.early_stopping_round > 0 && data.valid.empty()) {
    return InvalidArgument("early_stopping_round needs a validation set");
  }
  if (params.loss.objective == Objective::kMulticlass && params.loss.outputs < 2) {
    return InvalidArgument("the multiclass objective needs at least 2 classes");
  }
  if (facts.longest_query > kMaxQueryRows) {
    return InvalidArgument("a query has %d rows, and the limit is %d", facts.longest_query,
                           kMaxQueryRows);
  }
  if (base != nullptr &&
      (LinkOf(base->objective) != LinkOf(params.loss.objective) ||
       base->outputs != params.loss.outputs ||
       (params.loss.objective == Objective::kBinary && base->sigmoid != params.loss.sigmoid))) {
    return InvalidArgument("input_model was trained for another objective, sigmoid or num_class");
  }
  return absl::OkStatus();
}

Model EmptyModel(const Dataset& data, const Loss& loss) {
  Model model{.objective = loss.objective, .outputs = loss.outputs, .schema = data.schema};
  if (loss.objective == Objective::kBinary) model.sigmoid = loss.sigmoid;
  for (const FeatureBins& bins : data.features) {
    model.feature_ranges.push_back({bins.min_value, bins.max_value, bins.categories});
  }
  return model;
}

// Adds rounds of trees to the scores of the training and the validation rows.
class Booster {
 public:
  Booster(const Dataset& data, const TrainParams& params, Kernels& kernels, Grower& grower,
          Validation& validation)
      : params_(params),
        kernels_(kernels),
        grower_(grower),
        validation_(validation),
        binner_(data.features) {}

  // Before the first round is grown. LightGBM's format has no starting score, so that round's trees
  // will include these.
  absl::Status StartFrom(std::vector<double> scores) {
    const auto add = [&](int output, double value) {
      kernels_.AddTree(output, BinnedTree::Constant(value), Kernels::Rows::kAll);
    };
    // A quantile is found to a float's precision, so a second pass finds what the first left.
    if (params_.loss.has_quantile_leaves()) {
      MUSTER_ASSIGN_OR_RETURN(const double coarse, grower_.QuantileOfAllRows());
      add(0, coarse);
      MUSTER_ASSIGN_OR_RETURN(const double rest, grower_.QuantileOfAllRows());
      add(0, -coarse);
      scores[0] = coarse + rest;
    }
    for (int output = 0; output < params_.loss.outputs; ++output) add(output, scores[output]);
    starting_scores_ = std::move(scores);
    return absl::OkStatus();
  }

  void Replay(std::span<const Tree> round) {
    for (int output = 0; output < params_.loss.outputs; ++output) {
      const BinnedTree binned = binner_(round[output]);
      kernels_.AddTree(output, binned, Kernels::Rows::kAll);
      validation_.Add(output, binned);
    }
  }

  absl::StatusOr<std::vector<Tree>> Grow(int round) {
    std::vector<Tree> trees;
    for (int output = 0; output < params_.loss.outputs; ++output) {
      MUSTER_ASSIGN_OR_RETURN(Tree tree, grower_.Grow(round, output));
      if (!grower_.BagOf(round).is_everything()) {
        kernels_.AddTree(output, binner_(tree), Kernels::Rows::kOutOfBag);
      }
      if (round == 0 && !starting_scores_.empty()) {
        for (Tree::Leaf& leaf : tree.leaves) leaf.value += starting_scores_[output];
        for (Tree::Split& split : tree.splits) split.value += starting_scores_[output];
        tree.shrinkage = 1;
      }
      if (!validation_.empty()) validation_.Add(output, binner_(tree));
      trees.push_back(std::move(tree));
    }
    return trees;
  }

 private:
  const TrainParams& params_;
  Kernels& kernels_;
  Grower& grower_;
  Validation& validation_;
  TreeBinner binner_;
  std::vector<double> starting_scores_;
};

// Runs the rounds that `trees` lacks, and leaves there those that the model keeps.
absl::StatusOr<std::vector<MetricValue>> RunRounds(Booster& booster, Validation& validation,
                                                   EarlyStopping& stopping,
                                                   const TrainParams& params,
                                                   const RoundCallback& on_round,
                                                   std::vector<Tree>& trees) {
  const size_t outputs = params.loss.outputs;
  const bool may_stop = params.early_stopping_round > 0;
  for (int round = 0; round < params.num_iterations; ++round) {
    RoundReport report{.round = round + 1};
    const bool replayed = round * outputs < trees.size();
    if (replayed) {
      booster.Replay(std::span(trees).subspan(round * outputs, outputs));
    } else {
      MUSTER_ASSIGN_OR_RETURN(std::vector<Tree> grown, booster.Grow(round));
      // Without a split the scores stay as they are, so only another sample could find one.
      const bool exhausted = std::ranges::all_of(grown, [](auto& t) { return t.splits.empty(); });
      if (exhausted && round > 0 && !params.sampling.is_random()) break;
      std::ranges::move(grown, std::back_inserter(trees));
      report.trees = std::span(trees).last(outputs);
    }
    if (may_stop || (!replayed && report.round % params.metric_freq == 0)) {
      MUSTER_ASSIGN_OR_RETURN(
          report.metrics,
          validation.Evaluate(may_stop ? params.metrics.size() : params.metrics_each_round));
    }
    MUSTER_RETURN_IF_ERROR(on_round(report));
    if (may_stop && stopping.Record(report.round, report.metrics)) break;
  }
  if (!may_stop) return validation.Evaluate(params.metrics.size());
  trees.resize(stopping.best().round * outputs);
  return stopping.best().metrics;
}

}  // namespace

absl::StatusOr<TrainResult> Train(const Dataset& data, const TrainParams& given,
                                  const TrainingMesh& mesh, Gpu* gpu, const RoundCallback& on_round,
                                  TrainStart start) {
  TrainParams params = given;
  if (params.loss.objective == Objective::kMulticlass) {
    params.loss.outputs = static_cast<int>(data.schema.class_names.size());
  }
  MUSTER_ASSIGN_OR_RETURN(const ShardFacts facts, GatherFacts(data, params, gpu, mesh.host_world));
  MUSTER_RETURN_IF_ERROR(CheckFit(params, data, facts, start.base));
  const MeshPlace place = mesh.place();
  const bool counted = place.feature_block == 0;
  MUSTER_ASSIGN_OR_RETURN(const LabelSummary labels,
                          SummarizeLabels(data.train, params, counted, mesh.host_world));

  HistogramLayout layout(data.features, params.monotone_constraints, place);
  const GrowthPlan plan(params, layout.capacity(), layout.owners(), facts.spare_gpu_bytes);
  const KernelInputs inputs{
      data.train,    labels.weights.empty() ? data.train.weights : labels.weights,
      data.features, layout,
      params.loss,   params.num_leaves,
      plan.max_width};
  MUSTER_ASSIGN_OR_RETURN(
      const std::unique_ptr<Kernels> kernels,
      gpu == nullptr ? MakeCpuKernels(inputs) : MakeCudaKernels(inputs, *gpu, mesh));
  const auto score = [&](const EvaluatedSet& set) { return kernels->Score(set); };
  MUSTER_ASSIGN_OR_RETURN(Validation validation, Validation::Create(data, params, mesh, score));
  MUSTER_ASSIGN_OR_RETURN(
      Grower grower,
      Grower::Create(
          {params, data.features, layout, plan, {*kernels, mesh}, gpu != nullptr, facts.weighted}));
  Booster booster(data, params, *kernels, grower, validation);
  if (start.trees.empty() && params.boost_from_average && !data.has_initial_scores &&
      params.loss.objective != Objective::kLambdarank) {
    MUSTER_RETURN_IF_ERROR(booster.StartFrom(labels.starting_scores));
  }

  EarlyStopping stopping(params, data.valid.size());
  TrainResult result{.model = EmptyModel(data, params.loss)};
  MUSTER_ASSIGN_OR_RETURN(result.metrics,
                          RunRounds(booster, validation, stopping, params, on_round, start.trees));
  result.rounds = static_cast<int>(start.trees.size()) / params.loss.outputs;
  result.growth_rounds = grower.rounds();
  if (start.base != nullptr) result.model.trees = start.base->trees;
  std::ranges::move(start.trees, std::back_inserter(result.model.trees));
  return result;
}

int64_t HostBytesToTrain(const ShardSize& size, const TrainParams& params, const TrainingMesh& mesh,
                         bool on_gpu) {
  const MeshPlace place = mesh.place();
  // Tiles of sparse entries, with their row starts, on their way to the GPU.
  if (on_gpu) return 6 * size.nonzeros;
  const size_t block = 1 + size.total_bins / mesh.world.size();
  const GrowthPlan plan(params, block, place.row_blocks);
  return CpuBytesForRows(size, params.loss, place.feature_blocks) +
         plan.total_blocks * block * sizeof(GradientSum);
}

}  // namespace muster
