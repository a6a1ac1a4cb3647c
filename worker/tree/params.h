// Training parameters, under LightGBM's names and with its defaults.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/load.h"
#include "worker/tree/objective.h"
#include "worker/tree/split.h"

namespace muster {

enum class Metric { kAuc, kBinaryLogloss, kRmse, kL2 };

struct TrainParams {
  Objective objective = Objective::kRegression;
  int num_iterations = 100;
  double learning_rate = 0.1;
  int num_leaves = 31;
  int max_depth = -1;  // No limit unless positive.
  SplitParams split;
  BinningParams binning;
  double histogram_pool_size = 1024;  // MiB per worker. No limit if negative.
  std::vector<Metric> metrics;
  int metric_freq = 1;

  LabelKind label_kind() const {
    return objective == Objective::kBinary ? LabelKind::kTwoClasses : LabelKind::kNumber;
  }
};

// `values` must name the objective. An unknown name or a bad value is INVALID_ARGUMENT.
absl::StatusOr<TrainParams> ParseTrainParams(const std::map<std::string, std::string>& values);

const char* MetricName(Metric metric);

}  // namespace muster
