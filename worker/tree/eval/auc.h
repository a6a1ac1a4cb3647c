#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"

namespace muster {

// The weighted area under the ROC curve, ties counting half, over the shards of a host
// communicator. Every rank sorts all the scores.
class Auc {
 public:
  static absl::StatusOr<Auc> Create(const Shard& shard, Communicator& ranks);

  // 1 if the table has only one class, as in LightGBM.
  absl::StatusOr<double> Evaluate(std::span<const double> scores, Communicator& ranks) const;

 private:
  std::vector<size_t> shard_rows_;
  std::vector<double> signed_weights_;  // Of every row of the table; negative in the first class.
};

}  // namespace muster
