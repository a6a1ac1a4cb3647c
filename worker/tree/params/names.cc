#include "worker/tree/params/names.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <absl/strings/str_split.h>

#include "common/status.h"

namespace muster {
namespace {

using enum ParamName::Use;

constexpr ParamName kParams[] = {
    {"objective app application loss objective_type"},
    {"num_class num_classes"},
    {"boost_from_average"},
    {"num_iterations max_iter n_estimators n_iter nrounds num_boost_round num_iteration num_round "
     "num_rounds num_tree num_trees"},
    {"learning_rate eta shrinkage_rate"},
    {"num_leaves max_leaf max_leaf_nodes max_leaves num_leaf"},
    {"max_depth"},
    {"min_data_in_leaf min_child_samples min_data min_data_per_leaf min_samples_leaf"},
    {"min_sum_hessian_in_leaf min_child_weight min_hessian min_sum_hessian "
     "min_sum_hessian_per_leaf"},
    {"lambda_l1 l1_regularization reg_alpha"},
    {"lambda_l2 l2_regularization lambda reg_lambda"},
    {"min_gain_to_split min_split_gain"},
    {"max_delta_step max_leaf_output max_tree_output"},
    {"max_cat_to_onehot"},
    {"max_cat_threshold"},
    {"min_data_per_group"},
    {"cat_smooth"},
    {"cat_l2"},
    {"monotone_constraints mc monotone_constraint monotonic_cst"},
    {"seed random_seed random_state"},
    {"bagging_fraction bagging sub_row subsample"},
    {"bagging_freq subsample_freq"},
    {"bagging_seed bagging_fraction_seed"},
    {"feature_fraction colsample_bytree sub_feature"},
    {"feature_fraction_bynode colsample_bynode sub_feature_bynode"},
    {"feature_fraction_seed"},
    {"is_unbalance unbalance unbalanced_sets"},
    {"scale_pos_weight"},
    {"class_weight"},
    {"alpha"},
    {"sigmoid"},
    {"poisson_max_delta_step"},
    {"tweedie_variance_power"},
    {"lambdarank_truncation_level"},
    {"lambdarank_norm"},
    {"max_bin max_bins"},
    {"min_data_in_bin"},
    {"feature_pre_filter"},
    {"bin_construct_sample_cnt subsample_for_bin"},
    {"data_random_seed data_seed"},
    {"header has_header"},
    {"histogram_pool_size hist_pool_size"},
    {"metric metric_types metrics"},
    {"eval_at map_at map_eval_at ndcg_at ndcg_eval_at"},
    {"metric_freq output_freq"},
    {"is_provide_training_metric is_training_metric train_metric training_metric"},
    {"early_stopping_round early_stopping early_stopping_rounds n_iter_no_change"},
    {"early_stopping_min_delta"},
    {"first_metric_only"},

    {"data data_filename train train_data train_data_file", kJob},
    {"valid test test_data test_data_file valid_data valid_data_file valid_filenames", kJob},
    {"output_model model_out model_output", kJob},
    {"input_model model_in model_input", kJob},
    {"label_column label", kJob},
    {"weight_column weight", kJob},
    {"group_column group group_id query query_column query_id", kJob},
    {"ignore_column blacklist ignore_feature", kJob},
    {"categorical_feature cat_column cat_feature categorical_column categorical_features", kJob},
    {"num_threads n_jobs nthread nthreads num_thread", kJob},
    {"device_type device", kJob},

    {"tree_learner tree tree_learner_type tree_type", kNoEffect},
    {"force_row_wise", kNoEffect},
    {"force_col_wise", kNoEffect},
    {"deterministic", kNoEffect},
    {"is_enable_sparse enable_sparse is_sparse sparse", kNoEffect},
    {"enable_bundle bundle is_enable_bundle", kNoEffect},
    {"two_round two_round_loading use_two_round_loading", kNoEffect},
    {"precise_float_parser", kNoEffect},
    {"gpu_use_dp", kNoEffect},
    {"verbosity verbose", kNoEffect},
    {"local_listen_port local_port port", kNoEffect},
    {"machine_list_filename machine_list machine_list_file mlist", kNoEffect},
    {"time_out", kNoEffect},

    {"task task_type", kUnsupported, "train"},
    {"boosting boost boosting_type", kUnsupported, "gbdt"},
    {"data_sample_strategy", kUnsupported, "bagging"},
    {"num_machines num_machine", kUnsupported, "1"},
    {"num_gpu", kUnsupported, "1"},
    {"pre_partition is_pre_partition", kUnsupported, "false"},
    {"save_binary is_save_binary is_save_binary_file", kUnsupported, "false"},
    {"snapshot_freq save_period", kUnsupported, "-1"},
    {"saved_feature_importance_type", kUnsupported, "0"},
    {"linear_tree linear_trees", kUnsupported, "false"},
    {"extra_trees extra_tree", kUnsupported, "false"},
    {"path_smooth", kUnsupported, "0"},
    {"use_missing", kUnsupported, "true"},
    {"zero_as_missing", kUnsupported, "false"},
    {"reg_sqrt", kUnsupported, "false"},
    {"use_quantized_grad", kUnsupported, "false"},
    {"monotone_constraints_method mc_method monotone_constraining_method", kUnsupported, "basic"},
    {"monotone_penalty mc_penalty monotone_splits_penalty ms_penalty", kUnsupported, "0"},
    {"pos_bagging_fraction pos_bagging pos_sub_row pos_subsample", kUnsupported, "1"},
    {"neg_bagging_fraction neg_bagging neg_sub_row neg_subsample", kUnsupported, "1"},
    {"bagging_by_query", kUnsupported, "false"},
    {"multi_error_top_k", kUnsupported, "1"},
    {"cegb_penalty_split", kUnsupported, "0"},
    {"lambdarank_position_bias_regularization", kUnsupported, "0"},
    {"auc_mu_weights", kUnsupported},
    {"cegb_penalty_feature_coupled", kUnsupported},
    {"cegb_penalty_feature_lazy", kUnsupported},
    {"cegb_tradeoff", kUnsupported},
    {"config config_file", kUnsupported},
    {"drop_rate rate_drop", kUnsupported},
    {"drop_seed", kUnsupported},
    {"extra_seed", kUnsupported},
    {"fair_c", kUnsupported},
    {"feature_contri fc feature_contrib feature_penalty fp", kUnsupported},
    {"forcedbins_filename", kUnsupported},
    {"forcedsplits_filename forced_splits forced_splits_file forced_splits_filename fs",
     kUnsupported},
    {"gpu_device_id", kUnsupported},
    {"gpu_device_id_list", kUnsupported},
    {"gpu_platform_id", kUnsupported},
    {"interaction_constraints", kUnsupported},
    {"label_gain", kUnsupported},
    {"linear_lambda", kUnsupported},
    {"machines nodes workers", kUnsupported},
    {"max_bin_by_feature", kUnsupported},
    {"max_drop", kUnsupported},
    {"num_grad_quant_bins", kUnsupported},
    {"objective_seed", kUnsupported},
    {"other_rate", kUnsupported},
    {"parser_config_file", kUnsupported},
    {"quant_train_renew_leaf", kUnsupported},
    {"skip_drop", kUnsupported},
    {"stochastic_rounding", kUnsupported},
    {"top_k topk", kUnsupported},
    {"top_rate", kUnsupported},
    {"uniform_drop", kUnsupported},
    {"xgboost_dart_mode", kUnsupported},
};

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

absl::StatusOr<size_t> FindName(std::span<const std::string_view> entries, std::string_view kind,
                                std::string_view name) {
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const absl::string_view alias : absl::StrSplit(std::string(entries[i]), ' ')) {
      if (std::string_view(alias.data(), alias.size()) == name) return i;
    }
  }
  name = name.substr(0, 80);
  size_t least = SIZE_MAX;
  std::string_view nearest;
  for (const std::string_view entry : entries) {
    for (const absl::string_view alias : absl::StrSplit(std::string(entry), ' ')) {
      const size_t distance = EditDistance(name, {alias.data(), alias.size()});
      if (distance >= least) continue;
      least = distance;
      nearest = entry.substr(0, entry.find(' '));
    }
  }
  if (least > std::max<size_t>(2, name.size() / 3)) {
    return InvalidArgument("%s '%s' is not supported", kind, name);
  }
  return InvalidArgument("%s '%s' is not supported; did you mean %s?", kind, name, nearest);
}

absl::StatusOr<ParamName> FindParam(std::string_view name) {
  std::vector<std::string_view> entries;
  for (const ParamName& param : kParams) entries.push_back(param.names);
  MUSTER_ASSIGN_OR_RETURN(const size_t index, FindName(entries, "parameter", name));
  return kParams[index];
}

absl::Status AddParam(std::map<std::string, std::string>& params, std::string_view name,
                      const std::string& value) {
  MUSTER_ASSIGN_OR_RETURN(const ParamName param, FindParam(name));
  const auto& [main, first] = *params.try_emplace(std::string(param.main()), value).first;
  if (first == value) return absl::OkStatus();
  return InvalidArgument("parameter %s is given as both '%s' and '%s'", main, first, value);
}

}  // namespace muster
