#include "tests/worker/tree/random_problem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "worker/tree/params/choices.h"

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

TrainParams RandomParams(Dice& dice, Variety variety) {
  using enum Objective;
  TrainParams params;
  params.loss.objective =
      variety == Variety::kPlain
          ? dice.Pick({kRegression, kBinary, kRegression, kBinary, kHuber, kPoisson})
          : dice.Pick({kRegression, kL1, kQuantile, kHuber, kPoisson, kGamma, kTweedie, kBinary,
                       kCrossEntropy, kMulticlass, kLambdarank});
  for (const Metric::Kind kind : DefaultMetrics(params.loss.objective)) {
    params.metrics.push_back({kind, kind == Metric::Kind::kNdcg ? 3 : 0});
  }
  params.num_iterations = 3;
  params.learning_rate = dice.Pick({0.1, 0.7});
  params.num_leaves = dice.Pick({2, 3, 7, 20, 31, 64});
  params.max_depth = dice.Pick({-1, -1, 2, 5});
  params.split = {.min_data_in_leaf = dice.Pick({0, 1, 5, 20}),
                  .min_sum_hessian_in_leaf = dice.Pick({0.0, 1e-3, 2.0}),
                  .lambda_l1 = dice.Pick({0.0, 0.0, 0.5}),
                  .lambda_l2 = dice.Pick({0.0, 3.0}),
                  .min_gain_to_split = dice.Pick({0.0, 0.0, 0.2}),
                  .max_delta_step = dice.Pick({0.0, 0.0, 0.0, 0.8}),
                  .max_cat_threshold = dice.Pick({3, 32, 64}),
                  .min_data_per_group = dice.Pick({1, 30}),
                  .cat_smooth = dice.Pick({0.0, 1.0, 10.0})};
  if (variety == Variety::kPlain) return params;
  params.sampling = {.bagging_fraction = dice.Pick({1.0, 0.6}),
                     .bagging_freq = dice.Pick({1, 2}),
                     .feature_fraction = dice.Pick({1.0, 0.5}),
                     .feature_fraction_bynode = dice.Pick({1.0, 0.7})};
  params.is_provide_training_metric = dice.Below(2) == 0;
  params.class_weights.balanced = params.loss.objective == kMulticlass && dice.Below(2) == 0;
  params.class_weights.is_unbalance = params.loss.objective == kBinary && dice.Below(2) == 0;
  return params;
}

FeatureBins RandomBins(Dice& dice, int64_t rows) {
  FeatureBins bins;
  // The most are more than a GPU's shared memory holds.
  const int count =
      dice.Pick({1, 2, 3, 4, 17, 17, 60, 255, 256, rows % 16 == 0 && rows > 9000 ? 9000 : 700});
  if (dice.Below(4) == 0) {
    for (int i = count - 1; i > 0; --i) bins.categories.push_back(3 * i);
  } else {
    bins.has_missing_bin = count > 1 && dice.Below(3) == 0;
    bins.upper_bounds.resize(count - (bins.has_missing_bin ? 1 : 0));
    std::iota(bins.upper_bounds.begin(), bins.upper_bounds.end(), 0.5);
    bins.upper_bounds.back() = std::numeric_limits<double>::infinity();
  }
  if (count > kByteBins) bins.storage = Storage::kWords;
  if (dice.Below(4) == 0) {
    bins.storage = Storage::kSparse;
    bins.default_bin = dice.Below(count);
  }
  return bins;
}

BinColumn RandomColumn(Dice& dice, const FeatureBins& bins, int64_t rows) {
  BinColumn column;
  for (int64_t row = 0; row < rows; ++row) {
    const int bin = dice.Below(bins.num_bins());
    if (bins.storage == Storage::kBytes) {
      column.bytes.push_back(bin);
    } else if (bins.storage == Storage::kWords) {
      column.words.push_back(bin);
    } else if (bin != bins.default_bin && dice.Below(3) == 0) {
      column.words.push_back(bin);
      column.rows.push_back(row);
    }
  }
  return column;
}

double LabelOf(double signal, LabelKind kind) {
  switch (kind) {
    case LabelKind::kNumber:
      return std::round(4 * signal);
    case LabelKind::kTwoClasses:
      return signal > 0 ? 1 : 0;
    case LabelKind::kProbability:
      return 1 / (1 + std::exp(signal));
    case LabelKind::kClasses:
    case LabelKind::kRelevance:
      return std::clamp(std::round(signal + 1), 0.0, 2.0);
    default:
      return std::exp(std::sin(signal));
  }
}

void FillLabels(Dice& dice, const Problem& problem, Shard& shard) {
  std::vector<double> signals(shard.num_rows);
  for (int f = 0; f < std::ssize(problem.data.features); ++f) {
    const FeatureBins& feature = problem.data.features[f];
    const std::vector<int> bins = BinsOf(shard, feature, f);
    for (int64_t row = 0; row < shard.num_rows; ++row) {
      signals[row] += std::sin(f + 6.0 * bins[row] / feature.num_bins());
    }
  }
  const LabelKind kind = problem.params.label_kind();
  const bool outliers = kind == LabelKind::kNumber && dice.Below(4) == 0;
  const double weight_decades = dice.Pick({0.0, 0.0, 0.3, 3.0});
  for (int64_t row = 0; row < shard.num_rows; ++row) {
    shard.labels.push_back(
        outliers && dice.Below(200) == 0 ? 1e6 : LabelOf(signals[row] + 0.5 * dice.Normal(), kind));
    if (weight_decades == 0) continue;
    const bool unweighted = row > 0 && dice.Below(20) == 0;
    shard.weights.push_back(unweighted ? 0 : std::pow(10, weight_decades * dice.Normal()));
  }
}

template <typename T>
std::vector<T> Slice(const std::vector<T>& values, int64_t begin, int64_t end) {
  if (values.empty()) return {};
  return {values.begin() + begin, values.begin() + end};
}

}  // namespace

Problem RandomProblem(uint32_t seed, int64_t rows, int features, Variety variety) {
  Dice dice(seed);
  Problem problem{.params = RandomParams(dice, variety)};
  TrainParams& params = problem.params;
  Dataset& data = problem.data;
  Shard all{.num_rows = 2 * rows};
  const bool monotone = !params.loss.has_quantile_leaves() && dice.Below(4) == 0;
  for (int f = 0; f < features; ++f) {
    data.schema.column_names.push_back("x" + std::to_string(f));
    data.schema.feature_columns.push_back(f);
    const bool repeat = f > 0 && dice.Below(5) == 0;
    const FeatureBins& bins = data.features.emplace_back(repeat ? FeatureBins(data.features.back())
                                                                : RandomBins(dice, rows));
    all.columns.push_back(repeat ? all.columns.back() : RandomColumn(dice, bins, all.num_rows));
    if (monotone)
      params.monotone_constraints.push_back(bins.is_categorical() ? 0 : dice.Below(3) - 1);
  }
  data.schema.column_names.emplace_back("y");
  data.schema.label_column = features;
  FillLabels(dice, problem, all);

  if (params.loss.objective == Objective::kMulticlass) {
    data.schema.class_names = {"a", "b", "c"};
    params.loss.outputs = 3;
  }
  if (params.loss.objective == Objective::kLambdarank) {
    for (int64_t row = 0; row < all.num_rows; row += 1 + dice.Below(60))
      all.query_starts.push_back(row);
    all.query_starts.push_back(all.num_rows);
  }
  data.has_initial_scores = variety == Variety::kEverything && dice.Below(4) == 0;
  for (int64_t i = 0; data.has_initial_scores && i < all.num_rows * params.loss.outputs; ++i) {
    all.initial_scores.push_back(0.3 * dice.Normal());
  }
  data.train = CutShard(all, 0, 2);
  data.valid = {CutShard(all, 1, 2)};
  return problem;
}

std::vector<Problem> ProblemsOfEveryObjective(int each, int64_t rows, int features) {
  std::vector<Problem> problems;
  uint32_t seed = 0;
  for (int objective = 0; objective <= static_cast<int>(Objective::kLambdarank); ++objective) {
    for (int found = 0; found < each; ++seed) {
      Dice dice(seed);
      if (static_cast<int>(RandomParams(dice, Variety::kEverything).loss.objective) != objective)
        continue;
      problems.push_back(RandomProblem(seed, rows, features, Variety::kEverything));
      problems.back().params.num_iterations = ++found % 2 == 0 ? 2 : 1;
    }
  }
  return problems;
}

Problem ProblemWithLargeHistograms() {
  Problem problem = RandomProblem(3, 3000, 300, Variety::kPlain);
  problem.params = {.num_iterations = 1, .num_leaves = 60};
  return problem;
}

std::vector<int> BinsOf(const Shard& shard, const FeatureBins& bins, int feature) {
  const BinColumn& column = shard.columns[feature];
  if (bins.storage == Storage::kBytes) return {column.bytes.begin(), column.bytes.end()};
  if (bins.storage == Storage::kWords) return {column.words.begin(), column.words.end()};
  std::vector<int> all(shard.num_rows, bins.default_bin);
  for (size_t i = 0; i < column.rows.size(); ++i) all[column.rows[i]] = column.words[i];
  return all;
}

Shard CutShard(const Shard& whole, int block, int blocks) {
  const auto cut = [&](int i) -> int64_t {
    const int64_t row = whole.num_rows * i / blocks;
    return whole.query_starts.empty() ? row : *std::ranges::lower_bound(whole.query_starts, row);
  };
  const int64_t begin = cut(block);
  const int64_t end = cut(block + 1);
  Shard shard{.first_row = begin,
              .num_rows = end - begin,
              .table_rows = whole.num_rows,
              .labels = Slice(whole.labels, begin, end),
              .weights = Slice(whole.weights, begin, end)};
  for (const BinColumn& column : whole.columns) {
    const auto entry = [&](int64_t row) -> int64_t {
      if (column.rows.empty()) return row;
      return std::ranges::lower_bound(column.rows, row) - column.rows.begin();
    };
    shard.columns.push_back({Slice(column.bytes, begin, end),
                             Slice(column.words, entry(begin), entry(end)),
                             Slice(column.rows, entry(begin), entry(end))});
    for (uint32_t& row : shard.columns.back().rows) row -= begin;
  }
  for (size_t i = 0; i < whole.initial_scores.size(); ++i) {
    const auto row = static_cast<int64_t>(i % whole.num_rows);
    if (row >= begin && row < end) shard.initial_scores.push_back(whole.initial_scores[i]);
  }
  for (const uint32_t start : whole.query_starts) {
    if (start >= begin && start <= end) shard.query_starts.push_back(start - begin);
  }
  return shard;
}

}  // namespace muster
