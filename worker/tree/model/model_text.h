// Models as text, in LightGBM's format. All of these use the caller's oneTBB arena.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/model/model.h"

namespace muster {

// The text depends on the model alone.
std::string FormatModel(const Model& model);

// The inverse of FormatModel, which also reads what LightGBM saved. Text that is damaged is
// INVALID_ARGUMENT, and a part of LightGBM's format that Muster does not support is UNIMPLEMENTED.
// The result is safe to predict from.
absl::StatusOr<Model> ParseModel(std::string_view text);

// The same for a run of trees alone. Numbers are exact, so trees that have been through both give
// the same model text.
std::string FormatTrees(std::span<const Tree> trees);
absl::StatusOr<std::vector<Tree>> ParseTrees(std::string_view text, int num_features);

}  // namespace muster
