// Averages and rankings over a table that is spread across ranks, exact for any sharding.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"

namespace muster {

// In all of these, `ranks` is a host communicator whose shards make up the table.

// The weighted mean of value(row). `counted` is false on a rank whose shard another rank counts.
// NaN if the weights sum to zero.
absl::StatusOr<double> WeightedMean(const Shard& shard, bool counted, Communicator& ranks,
                                    absl::FunctionRef<double(int64_t row)> value);

// The weighted area under the ROC curve, ties counting half. Every rank sorts all the scores.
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
