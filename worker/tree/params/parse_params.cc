#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "common/status.h"
#include "worker/tree/params.h"
#include "worker/tree/params/choices.h"
#include "worker/tree/params/names.h"
#include "worker/tree/sampling.h"

namespace muster {
namespace {

constexpr double kHuge = std::numeric_limits<double>::max();
constexpr double kTiny = std::numeric_limits<double>::min();

struct Range {
  double min = -kHuge;
  double max = kHuge;
  const char* words = "";
};
constexpr Range kPositive{kTiny, kHuge, " above 0"};
constexpr Range kNotNegative{0, kHuge, " of at least 0"};
constexpr Range kFraction{kTiny, 1, " above 0 and at most 1"};

bool Parse(const std::string& text, int* value) { return absl::SimpleAtoi(text, value); }
bool Parse(const std::string& text, double* value) { return absl::SimpleAtod(text, value); }
bool Parse(const std::string& text, bool* value) {
  return absl::SimpleAtob(text == "+" ? "1" : (text == "-" ? "0" : text), value);
}

// Brackets are allowed round it, as Python prints them.
std::vector<std::string> SplitList(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(", []()"), absl::SkipEmpty());
}

// Sets fields from the values given for them, and keeps the first error.
class Reader {
 public:
  explicit Reader(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  const absl::Status& status() const { return status_; }
  void Refuse(const absl::Status& error) { status_.Update(error); }

  // Null if the parameter was not given.
  const std::string* Text(const char* name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? &found->second : nullptr;
  }

  template <typename T>
  void Read(const char* name, T& field, Range range = {}) {
    if (const std::string* text = Text(name)) Convert(name, *text, field, range);
  }

  template <typename T>
  void ReadList(const char* name, std::vector<T>& field, Range range) {
    const std::string* text = Text(name);
    if (text == nullptr) return;
    field.clear();
    for (const std::string& item : SplitList(*text))
      Convert(name, item, field.emplace_back(), range);
  }

 private:
  template <typename T>
  void Convert(const char* name, const std::string& text, T& field, Range range) {
    T value{};
    if (Parse(text, &value) && value >= range.min && value <= range.max) {
      field = value;
      return;
    }
    const char* number = std::is_integral_v<T> ? "a whole number" : "a number";
    Refuse(InvalidArgument("parameter %s must be %s%s, not '%s'", name,
                           std::is_same_v<T, bool> ? "true or false" : number, range.words, text));
  }

  std::map<std::string, std::string> values_;
  absl::Status status_;
};

bool SameValue(const std::string& a, const std::string& b) {
  const auto both_equal = [&](auto x, auto y) { return Parse(a, &x) && Parse(b, &y) && x == y; };
  return absl::AsciiStrToLower(a) == b || both_equal(0.0, 0.0) || both_equal(false, false);
}

absl::Status CheckSupported(const std::string& name, const std::string& value) {
  MUSTER_ASSIGN_OR_RETURN(const ParamName param, FindParam(name));
  if (param.use == ParamName::Use::kJob) {
    return InvalidArgument("%s is a field of the job, not a training parameter", name);
  }
  if (param.use != ParamName::Use::kUnsupported || SameValue(value, std::string(param.off))) {
    return absl::OkStatus();
  }
  if (param.off.empty()) return InvalidArgument("parameter %s is not supported", name);
  return InvalidArgument("parameter %s=%s is not supported; it can only be %s", name, value,
                         param.off);
}

void ReadLoss(Reader& in, TrainParams& params) {
  Loss& loss = params.loss;
  in.Read("alpha", loss.alpha,
          loss.objective == Objective::kQuantile ? Range{kTiny, 1 - 1e-15, " between 0 and 1"}
                                                 : kPositive);
  in.Read("sigmoid", loss.sigmoid, kPositive);
  in.Read("poisson_max_delta_step", loss.poisson_max_delta_step, kPositive);
  in.Read("tweedie_variance_power", loss.tweedie_variance_power,
          {1, 2 - 1e-9, " of at least 1 and below 2"});
  in.Read("lambdarank_truncation_level", loss.lambdarank_truncation_level, kPositive);
  in.Read("lambdarank_norm", loss.lambdarank_norm);
  in.Read("boost_from_average", params.boost_from_average);
  in.Read("num_class", params.num_class,
          loss.objective == Objective::kMulticlass
              ? Range{2, 65535, " from 2 to 65535"}
              : Range{1, 1, ", 1, unless the objective is multiclass"});
}

void ReadClassWeights(Reader& in, Objective objective, ClassWeightParams& weights) {
  in.Read("is_unbalance", weights.is_unbalance);
  in.Read("scale_pos_weight", weights.scale_pos_weight, kPositive);
  const std::string* text = in.Text("class_weight");
  if (text != nullptr && *text == "None") text = nullptr;
  weights.balanced = text != nullptr && *text == "balanced";
  if (text != nullptr && !weights.balanced)
    in.ReadList("class_weight", weights.by_class, kPositive);

  const int ways = (weights.is_unbalance ? 1 : 0) + (weights.scale_pos_weight != 1 ? 1 : 0);
  if (ways > 1) in.Refuse(InvalidArgument("give is_unbalance or scale_pos_weight, not both"));
  if (objective == Objective::kBinary) return;
  if (ways > 0) {
    in.Refuse(
        InvalidArgument("is_unbalance and scale_pos_weight are for the binary objective; "
                        "multiclass takes class_weight"));
  }
  if (text != nullptr && objective != Objective::kMulticlass) {
    in.Refuse(InvalidArgument("class_weight is for the binary and multiclass objectives"));
  }
}

void ReadTrees(Reader& in, TrainParams& params) {
  in.Read("num_iterations", params.num_iterations, kPositive);
  in.Read("learning_rate", params.learning_rate, kPositive);
  in.Read("num_leaves", params.num_leaves, {2, 131072, " from 2 to 131072"});
  in.Read("max_depth", params.max_depth);
  if (in.Text("histogram_pool_size") != nullptr) {
    in.Read("histogram_pool_size", params.histogram_pool_size.emplace());
  }
  SplitParams& split = params.split;
  in.Read("min_data_in_leaf", split.min_data_in_leaf, kNotNegative);
  bool pre_filter = true;
  in.Read("feature_pre_filter", pre_filter);
  if (pre_filter) params.binning.min_data_in_leaf = split.min_data_in_leaf;
  in.Read("min_sum_hessian_in_leaf", split.min_sum_hessian_in_leaf, kNotNegative);
  in.Read("lambda_l1", split.lambda_l1, kNotNegative);
  in.Read("lambda_l2", split.lambda_l2, kNotNegative);
  in.Read("min_gain_to_split", split.min_gain_to_split, kNotNegative);
  in.Read("max_delta_step", split.max_delta_step);
  in.Read("max_cat_to_onehot", split.max_cat_to_onehot, kPositive);
  in.Read("max_cat_threshold", split.max_cat_threshold, {1, kMaxLeftCategories, " from 1 to 64"});
  in.Read("min_data_per_group", split.min_data_per_group, kPositive);
  in.Read("cat_smooth", split.cat_smooth, kNotNegative);
  in.Read("cat_l2", split.cat_l2, kNotNegative);

  std::vector<int>& monotone = params.monotone_constraints;
  in.ReadList("monotone_constraints", monotone, {-1, 1, " from -1 to 1 for each feature"});
  if (std::ranges::count(monotone, 0) == std::ssize(monotone)) monotone.clear();
  if (!monotone.empty() && params.loss.has_quantile_leaves()) {
    in.Refuse(
        InvalidArgument("monotone_constraints cannot hold under the L1 or quantile objective"));
  }
}

void ReadSampling(Reader& in, SamplingParams& sampling, BinningParams& binning) {
  if (int seed = 0; in.Text("seed") != nullptr) {
    in.Read("seed", seed);
    for (int* derived :
         {&binning.data_random_seed, &sampling.bagging_seed, &sampling.feature_fraction_seed}) {
      *derived = static_cast<int>(Hash(seed, *derived));
    }
  }
  in.Read("bagging_fraction", sampling.bagging_fraction, kFraction);
  in.Read("bagging_freq", sampling.bagging_freq);
  in.Read("bagging_seed", sampling.bagging_seed);
  in.Read("feature_fraction", sampling.feature_fraction, kFraction);
  in.Read("feature_fraction_bynode", sampling.feature_fraction_bynode, kFraction);
  in.Read("feature_fraction_seed", sampling.feature_fraction_seed);
  if (sampling.bagging_fraction < 1 && in.Text("bagging_freq") == nullptr) {
    in.Refuse(
        InvalidArgument("bagging_fraction needs bagging_freq: 1 draws rows every round, and "
                        "0, LightGBM's default, never does"));
  }
  if (sampling.bagging_freq <= 0) sampling.bagging_fraction = 1;
  in.Read("max_bin", binning.max_bin, {2, kMaxBins, " from 2 to 65535"});
  in.Read("min_data_in_bin", binning.min_data_in_bin, kPositive);
  in.Read("bin_construct_sample_cnt", binning.bin_construct_sample_cnt, kPositive);
  in.Read("data_random_seed", binning.data_random_seed);
}

absl::StatusOr<std::vector<Metric::Kind>> ParseMetrics(const std::string& list,
                                                       Objective objective) {
  std::vector<Metric::Kind> kinds;
  for (const std::string& name : SplitList(absl::AsciiStrToLower(list))) {
    if (name == "none" || name == "na" || name == "null") continue;
    MUSTER_ASSIGN_OR_RETURN(kinds.emplace_back(), ParseMetric(name, objective));
  }
  return kinds;
}

void ReadEvaluation(Reader& in, TrainParams& params) {
  const std::string* list = in.Text("metric");
  const bool chosen = list != nullptr && !list->empty();
  const auto kinds =
      chosen ? ParseMetrics(*list, params.loss.objective) : DefaultMetrics(params.loss.objective);
  if (!kinds.ok()) return in.Refuse(kinds.status());
  std::vector<int> eval_at = {1, 2, 3, 4, 5};
  in.ReadList("eval_at", eval_at, kPositive);
  for (const Metric::Kind kind : *kinds) {
    for (const int positions : kind == Metric::Kind::kNdcg ? eval_at : std::vector{0}) {
      const Metric metric{kind, positions};
      if (std::ranges::count(params.metrics, metric) == 0) params.metrics.push_back(metric);
    }
  }
  in.Read("metric_freq", params.metric_freq, kPositive);
  in.Read("is_provide_training_metric", params.is_provide_training_metric);
  in.Read("early_stopping_round", params.early_stopping_round);
  in.Read("early_stopping_min_delta", params.early_stopping_min_delta, kNotNegative);
  in.Read("first_metric_only", params.first_metric_only);
  // A default metric after the first is one that LightGBM would not have watched.
  if (!chosen && kinds->size() > 1) {
    params.first_metric_only = true;
    params.metrics_each_round = 1;
  }
  if (params.early_stopping_round > 0 && params.metrics.empty()) {
    in.Refuse(InvalidArgument("early_stopping_round needs a metric"));
  }
}

}  // namespace

absl::StatusOr<TrainParams> ParseTrainParams(const std::map<std::string, std::string>& values) {
  std::map<std::string, std::string> renamed;
  for (const auto& [name, value] : values) MUSTER_RETURN_IF_ERROR(AddParam(renamed, name, value));
  for (const auto& [name, value] : renamed) MUSTER_RETURN_IF_ERROR(CheckSupported(name, value));
  Reader in(std::move(renamed));
  if (in.Text("objective") == nullptr) return InvalidArgument("parameter objective is missing");
  TrainParams params;
  MUSTER_ASSIGN_OR_RETURN(params.loss.objective, ParseObjective(*in.Text("objective")));
  ReadLoss(in, params);
  ReadClassWeights(in, params.loss.objective, params.class_weights);
  ReadTrees(in, params);
  ReadSampling(in, params.sampling, params.binning);
  ReadEvaluation(in, params);
  if (in.Text("header") != nullptr) in.Read("header", params.header.emplace());
  MUSTER_RETURN_IF_ERROR(in.status());
  return params;
}

}  // namespace muster
