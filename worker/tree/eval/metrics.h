// Metrics that are means over rows or over queries, as LightGBM defines them.
#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/objective.h"
#include "worker/tree/params.h"

namespace muster {

// Any metric but AUC, over the shards of every rank of a host communicator. `scores` holds one
// output's after another.
absl::StatusOr<double> MeanMetric(Metric metric, const Loss& loss, const Shard& shard,
                                  std::span<const double> scores, Communicator& ranks);

}  // namespace muster
