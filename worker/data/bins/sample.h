// A plan for every feature, from a sample of the rows of all ranks.
#pragma once

#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/load.h"
#include "worker/data/slice.h"

namespace muster {

struct Survey {
  std::vector<FeaturePlan> plans;
  bool filled_slice = false;  // The sample was the whole table, so nothing is left to read.
};

// Called by every rank. Each reads the sampled rows of its slice, and plans a share of the
// features, which are the columns at `positions`.
absl::StatusOr<Survey> SurveyFeatures(std::span<const int> positions,
                                      std::vector<FeatureRequest> requests,
                                      const LoadOptions& options, Slice& slice);

// About how many bytes a rank needs for that.
double SurveyBytes(const Table& table, size_t num_features, const LoadOptions& options);

}  // namespace muster
