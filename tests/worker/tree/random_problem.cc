#include "tests/worker/tree/random_problem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace muster {
namespace {

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int Below(int count) { return static_cast<int>(random_() % count); }
  double Normal() { return normal_(random_); }
  template <typename T>
  T Pick(std::initializer_list<T> values) {
    return values.begin()[Below(static_cast<int>(values.size()))];
  }

 private:
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
};

TrainParams RandomParams(Dice& dice) {
  TrainParams params;
  params.objective = dice.Pick({Objective::kRegression, Objective::kBinary});
  params.metrics = {Metric::kRmse};
  if (params.objective == Objective::kBinary)
    params.metrics = {Metric::kAuc, Metric::kBinaryLogloss};
  params.num_iterations = 3;
  params.learning_rate = dice.Pick({0.1, 0.7});
  params.num_leaves = dice.Pick({2, 3, 7, 20, 31, 64});
  params.max_depth = dice.Pick({-1, -1, 2, 5});
  params.split = {.min_data_in_leaf = dice.Pick({0, 1, 5, 20}),
                  .min_sum_hessian_in_leaf = dice.Pick({0.0, 1e-3, 2.0}),
                  .lambda_l1 = dice.Pick({0.0, 0.0, 0.5}),
                  .lambda_l2 = dice.Pick({0.0, 3.0}),
                  .min_gain_to_split = dice.Pick({0.0, 0.0, 0.2})};
  return params;
}

FeatureBins RandomBins(Dice& dice) {
  FeatureBins bins{.has_missing_bin = dice.Below(3) == 0};
  bins.upper_bounds.resize(dice.Pick({1, 2, 3, 17, 60, bins.has_missing_bin ? 255 : 256}));
  std::iota(bins.upper_bounds.begin(), bins.upper_bounds.end(), 0.5);
  bins.upper_bounds.back() = std::numeric_limits<double>::infinity();
  return bins;
}

void FillLabels(Dice& dice, const Problem& problem, Shard& shard) {
  const bool outliers = dice.Below(4) == 0;
  const double weight_decades = dice.Pick({0.0, 0.0, 0.3, 3.0});
  for (int64_t row = 0; row < shard.num_rows; ++row) {
    double signal = 0.5 * dice.Normal();
    for (int f = 0; f < std::ssize(problem.data.features); ++f) {
      signal +=
          std::sin(f + 6.0 * shard.columns[f].bytes[row] / problem.data.features[f].num_bins());
    }
    if (problem.params.objective == Objective::kBinary) {
      shard.labels.push_back(signal > 0 ? 1 : 0);
    } else {
      shard.labels.push_back(outliers && dice.Below(200) == 0 ? 1e6 : std::round(4 * signal));
    }
    if (weight_decades == 0) continue;
    const bool unweighted = row > 0 && dice.Below(20) == 0;
    shard.weights.push_back(unweighted ? 0 : std::pow(10, weight_decades * dice.Normal()));
  }
}

}  // namespace

Problem RandomProblem(uint32_t seed, int64_t rows, int features) {
  Dice dice(seed);
  Problem problem{.params = RandomParams(dice)};
  Dataset& data = problem.data;
  const int64_t all_rows = 2 * rows;
  Shard all{.num_rows = all_rows};
  for (int f = 0; f < features; ++f) {
    data.schema.column_names.push_back("x" + std::to_string(f));
    data.schema.feature_columns.push_back(f);
    const bool repeat = f > 0 && dice.Below(5) == 0;
    data.features.push_back(repeat ? data.features.back() : RandomBins(dice));
    all.columns.push_back(repeat ? all.columns.back() : BinColumn());
    while (std::ssize(all.columns[f].bytes) < all_rows) {
      all.columns[f].bytes.push_back(dice.Below(data.features[f].num_bins()));
    }
  }
  data.schema.column_names.emplace_back("y");
  data.schema.label_column = features;
  FillLabels(dice, problem, all);
  data.train = CutShard(all, 0, 2);
  data.valid = {CutShard(all, 1, 2)};
  return problem;
}

Shard CutShard(const Shard& whole, int block, int blocks) {
  const int64_t begin = whole.num_rows * block / blocks;
  const int64_t end = whole.num_rows * (block + 1) / blocks;
  Shard shard{.first_row = begin, .num_rows = end - begin, .table_rows = whole.num_rows};
  for (const BinColumn& column : whole.columns) {
    shard.columns.push_back({{column.bytes.begin() + begin, column.bytes.begin() + end}});
  }
  shard.labels.assign(whole.labels.begin() + begin, whole.labels.begin() + end);
  if (!whole.weights.empty()) {
    shard.weights.assign(whole.weights.begin() + begin, whole.weights.begin() + end);
  }
  return shard;
}

}  // namespace muster
