#include "worker/tree/validation.h"

#include <algorithm>
#include <cmath>

#include "common/status.h"

namespace muster {

ValidationSet::ValidationSet(const Shard& shard, double starting_score)
    : shard_(shard), partition_(shard), scores_(shard.num_rows, starting_score) {}

void ValidationSet::Add(const GrownTree& tree) {
  partition_.Reset();
  partition_.Split(tree.splits());
  partition_.AddValues(tree.leaves(), scores_);
}

absl::StatusOr<double> ValidationSet::Evaluate(Metric metric, Objective objective,
                                               Communicator& ranks) {
  if (metric == Metric::kAuc) {
    if (!auc_) {
      MUSTER_ASSIGN_OR_RETURN(auc_, Auc::Create(shard_, ranks));
    }
    return auc_->Evaluate(scores_, ranks);
  }
  if (metric == Metric::kBinaryLogloss) {
    return WeightedMean(shard_, /*counted=*/true, ranks, [&](int64_t row) {
      const double of_label = Logistic((2 * shard_.labels[row] - 1) * scores_[row]);
      return -Log(std::max(of_label, kLeastProbability));
    });
  }
  MUSTER_ASSIGN_OR_RETURN(
      const double squared_error, WeightedMean(shard_, /*counted=*/true, ranks, [&](int64_t row) {
        const double error = Prediction(objective, scores_[row]) - shard_.labels[row];
        return error * error;
      }));
  return metric == Metric::kRmse ? std::sqrt(squared_error) : squared_error;
}

}  // namespace muster
