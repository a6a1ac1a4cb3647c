// What the labels decide before the first tree: class weights and the starting scores.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/params.h"

namespace muster {

struct LabelSummary {
  // The rows' weights times their classes'. Empty if classes are not weighted.
  std::vector<double> weights;
  // By output: the constant score of least loss, for the objectives where that follows from a mean.
  std::vector<double> starting_scores;
};

// Every rank of a host communicator calls it. Of those that share a row block, one is `counted`.
absl::StatusOr<LabelSummary> SummarizeLabels(const Shard& shard, const TrainParams& params,
                                             bool counted, Communicator& ranks);

}  // namespace muster
