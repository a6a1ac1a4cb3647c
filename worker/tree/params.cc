#include "worker/tree/params.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string_view>
#include <variant>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "common/status.h"

namespace muster {
namespace {

template <typename T>
struct Named {
  const char* name;
  T value;
};

constexpr Named<Objective> kObjectives[] = {
    {"binary", Objective::kBinary},
    {"regression", Objective::kRegression},
};

constexpr Named<Metric> kMetrics[] = {
    {"auc", Metric::kAuc},
    {"binary_logloss", Metric::kBinaryLogloss},
    {"rmse", Metric::kRmse},
    {"l2", Metric::kL2},
};

// A numeric parameter: where it is kept, and the values that it may take.
struct Number {
  std::variant<int*, double*> field;
  double min;
  double max;
  const char* range;
};

std::vector<Named<Number>> NumbersOf(TrainParams& p) {
  constexpr double kNoLimit = std::numeric_limits<double>::max();
  constexpr double kAboveZero = std::numeric_limits<double>::min();
  const auto any = [](auto* field) { return Number{field, -kNoLimit, kNoLimit, ""}; };
  const auto positive = [](auto* field) { return Number{field, kAboveZero, kNoLimit, " above 0"}; };
  const auto from_zero = [](auto* field) { return Number{field, 0, kNoLimit, " of at least 0"}; };
  return {
      {"num_iterations", positive(&p.num_iterations)},
      {"learning_rate", positive(&p.learning_rate)},
      {"num_leaves", {&p.num_leaves, 2, 131072, " from 2 to 131072"}},
      {"max_depth", any(&p.max_depth)},
      {"min_data_in_leaf", from_zero(&p.split.min_data_in_leaf)},
      {"min_sum_hessian_in_leaf", from_zero(&p.split.min_sum_hessian_in_leaf)},
      {"lambda_l1", from_zero(&p.split.lambda_l1)},
      {"lambda_l2", from_zero(&p.split.lambda_l2)},
      {"min_gain_to_split", from_zero(&p.split.min_gain_to_split)},
      {"max_bin", {&p.binning.max_bin, 2, kByteBins, " from 2 to 256"}},
      {"min_data_in_bin", positive(&p.binning.min_data_in_bin)},
      {"bin_construct_sample_cnt", positive(&p.binning.bin_construct_sample_cnt)},
      {"data_random_seed", any(&p.binning.data_random_seed)},
      {"histogram_pool_size", any(&p.histogram_pool_size)},
      {"metric_freq", positive(&p.metric_freq)},
  };
}

template <typename T>
absl::StatusOr<T> Find(std::span<const Named<T>> table, const char* kind, const std::string& name) {
  std::vector<const char*> known;
  for (const Named<T>& entry : table) {
    if (name == entry.name) return entry.value;
    known.push_back(entry.name);
  }
  return InvalidArgument("%s '%s' is not supported; choose from %s", kind, name,
                         absl::StrJoin(known, ", "));
}

bool ParseNumber(const std::string& text, int* value) { return absl::SimpleAtoi(text, value); }
bool ParseNumber(const std::string& text, double* value) { return absl::SimpleAtod(text, value); }

absl::Status Set(const Number& number, const std::string& name, const std::string& text) {
  const auto parse = [&](auto* field) {
    return ParseNumber(text, field) && *field >= number.min && *field <= number.max;
  };
  if (std::visit(parse, number.field)) return absl::OkStatus();
  return InvalidArgument("parameter %s must be a %s%s, not '%s'", name,
                         std::holds_alternative<int*>(number.field) ? "whole number" : "number",
                         number.range, text);
}

absl::StatusOr<std::vector<Metric>> ParseMetrics(const std::string& list, Objective objective) {
  std::vector<Metric> metrics;
  for (const absl::string_view name : absl::StrSplit(list, ',')) {
    MUSTER_ASSIGN_OR_RETURN(const Metric metric,
                            Find<Metric>(kMetrics, "metric", std::string(name)));
    const bool needs_classes = metric == Metric::kAuc || metric == Metric::kBinaryLogloss;
    if (needs_classes && objective != Objective::kBinary) {
      return InvalidArgument("metric %s needs the binary objective", name);
    }
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
}

}  // namespace

absl::StatusOr<TrainParams> ParseTrainParams(const std::map<std::string, std::string>& values) {
  TrainParams params;
  const auto objective = values.find("objective");
  if (objective == values.end()) return InvalidArgument("parameter objective is missing");
  MUSTER_ASSIGN_OR_RETURN(params.objective,
                          Find<Objective>(kObjectives, "objective", objective->second));
  params.metrics = params.objective == Objective::kBinary
                       ? std::vector{Metric::kAuc, Metric::kBinaryLogloss}
                       : std::vector{Metric::kRmse};

  const std::vector<Named<Number>> numbers = NumbersOf(params);
  for (const auto& [name, text] : values) {
    if (name == "metric") {
      MUSTER_ASSIGN_OR_RETURN(params.metrics, ParseMetrics(text, params.objective));
    } else if (name != "objective") {
      MUSTER_ASSIGN_OR_RETURN(const Number number, Find<Number>(numbers, "parameter", name));
      MUSTER_RETURN_IF_ERROR(Set(number, name, text));
    }
  }
  return params;
}

const char* MetricName(Metric metric) {
  return std::ranges::find(kMetrics, metric, &Named<Metric>::value)->name;
}

}  // namespace muster
