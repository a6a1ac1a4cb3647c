#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "worker/data/load.h"
#include "worker/tree/model/model.h"

namespace muster {

// Errors name the file.
absl::StatusOr<Model> ReadModel(const std::string& path, const DataRoots& roots);

// Whether training can add trees to the model.
absl::Status CheckCanContinue(const Model& model);

// A model that training can add trees to.
absl::StatusOr<Model> ReadBaseModel(const std::string& path, const DataRoots& roots);

// What the loader needs to give each row the model's scores.
BaseModel AsBase(const Model& model);

}  // namespace muster
