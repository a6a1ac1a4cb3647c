// Training parameters, under LightGBM's names and with its defaults.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/load.h"
#include "worker/tree/objective.h"
#include "worker/tree/split/leaf_formulas.h"

namespace muster {

struct Metric {
  enum class Kind {
    kL1,
    kL2,
    kRmse,
    kMape,
    kQuantile,
    kHuber,
    kPoisson,
    kGamma,
    kTweedie,
    kAuc,
    kBinaryLogloss,
    kBinaryError,
    kCrossEntropy,
    kMultiLogloss,
    kMultiError,
    kNdcg,
  };

  Kind kind;
  int positions = 0;  // For kNdcg.

  bool higher_is_better() const { return kind == Kind::kAuc || kind == Kind::kNdcg; }
  friend bool operator==(Metric, Metric) = default;
};

struct SamplingParams {
  double bagging_fraction = 1;
  int bagging_freq = 0;
  int bagging_seed = 3;
  double feature_fraction = 1;
  double feature_fraction_bynode = 1;
  int feature_fraction_seed = 2;

  bool is_random() const {
    return bagging_fraction < 1 || feature_fraction < 1 || feature_fraction_bynode < 1;
  }
};

struct ClassWeightParams {
  // LightGBM's, for the binary objective. They leave the starting score alone.
  bool is_unbalance = false;
  double scale_pos_weight = 1;
  // As scikit-learn's class_weight, which acts as row weights do.
  bool balanced = false;
  std::vector<double> by_class;
};

struct TrainParams {
  Loss loss;          // Its outputs are known only with the data.
  int num_class = 0;  // 0 for as many as the labels hold.
  bool boost_from_average = true;
  int num_iterations = 100;
  double learning_rate = 0.1;
  int num_leaves = 31;
  int max_depth = -1;  // No limit unless positive.
  SplitParams split;
  std::vector<int> monotone_constraints;  // By feature, or empty.
  SamplingParams sampling;
  ClassWeightParams class_weights;
  BinningParams binning;
  std::optional<bool> header;                 // Headers are recognised. If given, this must agree.
  std::optional<double> histogram_pool_size;  // MiB per worker. No limit if negative.

  std::vector<Metric> metrics;
  size_t metrics_each_round = SIZE_MAX;  // The rest are computed only at the end.
  int metric_freq = 1;
  bool is_provide_training_metric = false;
  int early_stopping_round = 0;  // None unless positive.
  double early_stopping_min_delta = 0;
  bool first_metric_only = false;

  LabelKind label_kind() const;
};

// `values` are by LightGBM's names or aliases, and must name the objective. An unknown or
// unsupported name, or a bad value, is INVALID_ARGUMENT.
absl::StatusOr<TrainParams> ParseTrainParams(const std::map<std::string, std::string>& values);

std::string MetricName(Metric metric);

}  // namespace muster
