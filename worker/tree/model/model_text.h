// Models as text, in LightGBM's format.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "worker/tree/model/model.h"

namespace muster {

// The text depends on the model alone. Uses the caller's oneTBB arena.
std::string FormatModel(const Model& model);

// The inverse of FormatModel. Text that is damaged is INVALID_ARGUMENT, and a part of LightGBM's
// format that Muster does not support is UNIMPLEMENTED. The result is safe to predict from.
absl::StatusOr<Model> ParseModel(std::string_view text);

}  // namespace muster
