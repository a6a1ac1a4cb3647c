// A plan for every feature, from a sample of the rows of all ranks.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/loader/roles.h"
#include "worker/data/loader/slice.h"
#include "worker/data/options.h"

namespace muster {

struct Survey {
  std::vector<FeaturePlan> plans;
  bool filled_slice = false;  // The sample was the whole table, so nothing is left to read.
};

// Called by every rank. Each reads the sampled rows of its slice, and plans a share of the
// features.
absl::StatusOr<Survey> SurveyFeatures(const ColumnRoles& roles, const LoadOptions& options,
                                      Slice& slice);

// About how many bytes a rank needs for that.
double SurveyBytes(const Table& table, size_t num_features, const LoadOptions& options);

}  // namespace muster
