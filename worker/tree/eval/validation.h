#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/eval/auc.h"
#include "worker/tree/params.h"

namespace muster {

struct MetricValue {
  // Such as "auc" for the first validation set, "valid_2.auc" for the second, "training.auc".
  std::string name;
  double value = 0;
};

// The scores of this rank's part of every set that is evaluated. They are kept on the host,
// whatever the device.
class Validation {
 public:
  // The arguments outlive the object. Of the ranks that share a row block, one `counts_training`.
  Validation(const Dataset& data, const TrainParams& params, bool counts_training);

  bool empty() const { return sets_.empty(); }
  void Add(int output, const BinnedTree& tree);

  // Each set's first `metrics` metrics in the parameters' order, with the training rows last. Every
  // rank of the host communicator calls it.
  absl::StatusOr<std::vector<MetricValue>> Evaluate(Communicator& ranks, size_t metrics);

 private:
  struct Set {
    std::string prefix;
    const Shard& shard;
    RowPartition partition;
    std::vector<double> scores;
    std::optional<Auc> auc;
  };

  absl::StatusOr<double> Evaluate(Set& set, Metric metric, Communicator& ranks) const;

  const TrainParams& params_;
  std::deque<Set> sets_;
};

}  // namespace muster
