// Objectives and metrics by LightGBM's names and aliases.
#pragma once

#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/params.h"

namespace muster {

absl::StatusOr<Objective> ParseObjective(std::string_view name);

// A metric that cannot be computed for the objective is INVALID_ARGUMENT.
absl::StatusOr<Metric::Kind> ParseMetric(std::string_view name, Objective objective);

// The objective's own loss comes first.
std::vector<Metric::Kind> DefaultMetrics(Objective objective);

}  // namespace muster
