#pragma once

#include <absl/status/statusor.h>

#include "client/job/train_settings.h"
#include "proto/job.pb.h"

namespace muster {

// The job that `muster train` was asked for, but for its device. Checks all that can be checked
// without reading the data; every error is INVALID_ARGUMENT.
absl::StatusOr<v1::JobSpec> MakeJobSpec(const TrainSettings& settings);

}  // namespace muster
