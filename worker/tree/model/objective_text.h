// The `objective` line of a model file, such as "binary sigmoid:1".
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "worker/tree/model/model.h"

namespace muster {

// What LightGBM calls the objective of a model that a user's own function trained.
inline constexpr std::string_view kCustomObjective = "custom";

std::string FormatObjective(const Model& model);

// Sets the model's objective, sigmoid, foreign_objective and link. Its outputs must be set.
absl::Status ParseObjective(std::string_view text, Model& model);

}  // namespace muster
