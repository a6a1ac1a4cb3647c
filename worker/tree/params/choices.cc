#include "worker/tree/params/choices.h"

#include <absl/strings/ascii.h>

#include "common/status.h"
#include "worker/tree/params/names.h"

namespace muster {
namespace {

// Both are in the order of their enums.
constexpr std::string_view kObjectives[] = {
    "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse",
    "regression_l1 l1 mean_absolute_error mae",
    "quantile",
    "huber",
    "poisson",
    "gamma",
    "tweedie",
    "binary",
    "cross_entropy xentropy",
    "multiclass softmax",
    "lambdarank",
};
constexpr std::string_view kMetrics[] = {
    "l1 mean_absolute_error mae regression_l1",
    "l2 mean_squared_error mse regression_l2 regression",
    "rmse root_mean_squared_error l2_root",
    "mape mean_absolute_percentage_error",
    "quantile",
    "huber",
    "poisson",
    "gamma",
    "tweedie",
    "auc",
    "binary_logloss binary",
    "binary_error",
    "cross_entropy xentropy",
    "multi_logloss multiclass softmax",
    "multi_error",
    "ndcg lambdarank",
};
static_assert(std::size(kObjectives) == static_cast<size_t>(Objective::kLambdarank) + 1);
static_assert(std::size(kMetrics) == static_cast<size_t>(Metric::Kind::kNdcg) + 1);

using enum Metric::Kind;

bool Suits(Metric::Kind metric, Objective objective) {
  switch (metric) {
    case kBinaryLogloss:
    case kBinaryError:
    case kCrossEntropy:
      return LinkOf(objective) == Link::kLogistic;
    case kMultiLogloss:
    case kMultiError:
      return objective == Objective::kMulticlass;
    case kNdcg:
      return objective == Objective::kLambdarank;
    default:
      return objective != Objective::kMulticlass;
  }
}

std::string Lower(std::string_view name) { return absl::AsciiStrToLower(std::string(name)); }

}  // namespace

absl::StatusOr<Objective> ParseObjective(std::string_view name) {
  MUSTER_ASSIGN_OR_RETURN(const size_t index, FindName(kObjectives, "objective", Lower(name)));
  return static_cast<Objective>(index);
}

absl::StatusOr<Metric::Kind> ParseMetric(std::string_view name, Objective objective) {
  MUSTER_ASSIGN_OR_RETURN(const size_t index, FindName(kMetrics, "metric", Lower(name)));
  const auto metric = static_cast<Metric::Kind>(index);
  if (Suits(metric, objective)) return metric;
  return InvalidArgument("metric %s does not suit the objective", name);
}

std::vector<Metric::Kind> DefaultMetrics(Objective objective) {
  switch (objective) {
    case Objective::kRegression:
      return {kRmse};
    case Objective::kL1:
      return {kL1};
    case Objective::kQuantile:
      return {kQuantile};
    case Objective::kHuber:
      return {kHuber};
    case Objective::kPoisson:
      return {kPoisson};
    case Objective::kGamma:
      return {kGamma};
    case Objective::kTweedie:
      return {kTweedie};
    case Objective::kBinary:
      return {kBinaryLogloss, kAuc};
    case Objective::kCrossEntropy:
      return {kCrossEntropy};
    case Objective::kMulticlass:
      return {kMultiLogloss, kMultiError};
    case Objective::kLambdarank:
      return {kNdcg};
  }
  return {};
}

std::string MetricName(Metric metric) {
  const std::string_view names = kMetrics[static_cast<size_t>(metric.kind)];
  const std::string name(names.substr(0, names.find(' ')));
  return metric.kind == kNdcg ? absl::StrFormat("%s@%d", name, metric.positions) : name;
}

LabelKind TrainParams::label_kind() const {
  switch (loss.objective) {
    case Objective::kPoisson:
    case Objective::kTweedie:
      return LabelKind::kNotNegative;
    case Objective::kGamma:
      return LabelKind::kPositive;
    case Objective::kBinary:
      return LabelKind::kTwoClasses;
    case Objective::kCrossEntropy:
      return LabelKind::kProbability;
    case Objective::kMulticlass:
      return LabelKind::kClasses;
    case Objective::kLambdarank:
      return LabelKind::kRelevance;
    default:
      return LabelKind::kNumber;
  }
}

}  // namespace muster
