#include "worker/tree/label_summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/status.h"
#include "worker/comm/host_collectives.h"
#include "worker/tree/eval/parallel_sum.h"

namespace muster {
namespace {

std::vector<double> WeighRows(const Shard& shard, std::span<const double> class_weights) {
  std::vector<double> weights = shard.weights;
  weights.resize(shard.num_rows, 1);
  for (int64_t row = 0; row < shard.num_rows; ++row) {
    weights[row] *= class_weights[static_cast<size_t>(shard.labels[row])];
  }
  return weights;
}

absl::StatusOr<std::vector<int64_t>> CountClasses(std::span<const double> labels, int classes,
                                                  Communicator& ranks) {
  std::vector<int64_t> counts(classes);
  for (const double label : labels) ++counts[static_cast<size_t>(label)];
  MUSTER_RETURN_IF_ERROR(AllReduceSum(ranks, counts));
  return counts;
}

absl::StatusOr<double> StartingScore(const Loss& loss, int output, std::span<const double> labels,
                                     std::span<const double> weights, Communicator& ranks) {
  const Link link = LinkOf(loss.objective);
  const auto weighted_sum = [&](auto value_of) {
    const auto terms_of = [&](int64_t row, std::span<double> terms) {
      for (double& term : terms) {
        term = value_of(row) * (weights.empty() ? 1 : weights[row]);
        ++row;
      }
    };
    return ParallelSum(std::ssize(labels), terms_of).Total(ranks);
  };
  MUSTER_ASSIGN_OR_RETURN(const double sum, weighted_sum([&](int64_t row) {
                            return link == Link::kSoftmax ? (labels[row] == output ? 1 : 0)
                                                          : labels[row];
                          }));
  MUSTER_ASSIGN_OR_RETURN(const double weight, weighted_sum([](int64_t /*row*/) { return 1.0; }));
  const double mean = sum / weight;
  if (!std::isfinite(mean)) {
    return InvalidArgument("the labels have no weighted mean: the weights are all 0, or too large");
  }
  if (link == Link::kIdentity) return mean;
  if (link != Link::kLogistic) return Log(std::max(mean, kLeastProbability));
  const double p = std::clamp(mean, kLeastProbability, 1 - kLeastProbability);
  return Log(p / (1 - p)) / (loss.objective == Objective::kBinary ? loss.sigmoid : 1);
}

}  // namespace

absl::StatusOr<LabelSummary> SummarizeLabels(const Shard& shard, const TrainParams& params,
                                             bool counted, Communicator& ranks) {
  const ClassWeightParams& weighting = params.class_weights;
  const auto labels = std::span(shard.labels).first(counted ? shard.num_rows : 0);
  const int classes = std::max(params.loss.outputs, 2);
  std::vector<int64_t> counts;
  if (weighting.balanced || weighting.is_unbalance) {
    MUSTER_ASSIGN_OR_RETURN(counts, CountClasses(labels, classes, ranks));
  }
  const auto rows_per_row_of = [&](int k, double rows) {
    return rows / std::max<int64_t>(counts[k], 1);
  };

  std::vector<double> class_weights = weighting.by_class;
  for (int k = 0; weighting.balanced && k < classes; ++k) {
    class_weights.push_back(rows_per_row_of(k, std::reduce(counts.begin(), counts.end())) /
                            classes);
  }
  if (!class_weights.empty() && std::ssize(class_weights) != classes) {
    return InvalidArgument("class_weight has %d weights, but there are %d classes",
                           class_weights.size(), classes);
  }
  LabelSummary summary;
  if (!class_weights.empty()) summary.weights = WeighRows(shard, class_weights);
  for (int output = 0; output < params.loss.outputs; ++output) {
    MUSTER_ASSIGN_OR_RETURN(
        summary.starting_scores.emplace_back(),
        StartingScore(params.loss, output, labels,
                      class_weights.empty() ? shard.weights : summary.weights, ranks));
  }

  if (weighting.is_unbalance || weighting.scale_pos_weight != 1) {
    class_weights.resize(2, 1);
    class_weights[1] *= weighting.scale_pos_weight;
    for (int k = 0; weighting.is_unbalance && k < 2; ++k) {
      class_weights[k] *= rows_per_row_of(k, std::max(counts[0], counts[1]));
    }
    summary.weights = WeighRows(shard, class_weights);
  }
  return summary;
}

}  // namespace muster
