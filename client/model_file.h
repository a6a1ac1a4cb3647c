#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "worker/tree/model/model.h"

namespace muster {

// Errors name the file.
absl::StatusOr<Model> ReadModel(const std::string& path);

}  // namespace muster
