#include "worker/tree/eval/early_stopping.h"

namespace muster {

EarlyStopping::EarlyStopping(const TrainParams& params, size_t validation_sets) : params_(params) {
  const size_t metrics = params.metrics.size();
  for (size_t i = 0; i < validation_sets * metrics; ++i) {
    if (i % metrics == 0 || !params.first_metric_only) watched_.push_back({i});
  }
}

bool EarlyStopping::Record(int round, const std::vector<MetricValue>& metrics) {
  for (size_t i = 0; i < watched_.size(); ++i) {
    auto& [index, best] = watched_[i];
    const double sign = params_.metrics[index % params_.metrics.size()].higher_is_better() ? 1 : -1;
    if (best.round == 0 || sign * (metrics[index].value - best.metrics[index].value) >
                               params_.early_stopping_min_delta) {
      best = {round, metrics};
    } else if (round - best.round >= params_.early_stopping_round) {
      decisive_ = i;
      return true;
    }
  }
  return false;
}

}  // namespace muster
