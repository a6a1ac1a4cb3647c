#pragma once

#include <absl/status/status.h>

#include "client/job/train_settings.h"

namespace muster {

absl::Status RunTrain(const TrainArguments& typed);

}  // namespace muster
