// Bins for every feature, from a sample of the rows of all ranks.
#pragma once

#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/data/load.h"
#include "worker/data/table.h"

namespace muster {

// Called by every rank. Each reads a share of the sampled rows and finds the bins of a share of the
// features. An error in the input is among the sampled rows, and so need not be the table's first.
absl::StatusOr<std::vector<FeatureBins>> FindBinsFromSample(const Table& table,
                                                            std::span<const Column> features,
                                                            const LoadOptions& options);

}  // namespace muster
