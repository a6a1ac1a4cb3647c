#pragma once

#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/grown_tree.h"
#include "worker/tree/metrics.h"
#include "worker/tree/params.h"

namespace muster {

// One rank's part of a validation set, and its scores under the trees so far. It is kept on the
// host, whatever the device.
class ValidationSet {
 public:
  // `shard` outlives the set.
  ValidationSet(const Shard& shard, double starting_score);

  void Add(const GrownTree& tree);
  // Over the whole set: every rank of the host communicator calls it.
  absl::StatusOr<double> Evaluate(Metric metric, Objective objective, Communicator& ranks);

 private:
  const Shard& shard_;
  RowPartition partition_;
  std::vector<double> scores_;
  std::optional<Auc> auc_;
};

}  // namespace muster
