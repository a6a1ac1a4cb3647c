#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "client/commands/commands.h"

namespace muster {

// What `muster train` was told by its options, -p and a LightGBM configuration file together. The
// command line wins over the file.
struct TrainSettings {
  TrainArguments arguments;                   // With LightGBM's names for its options taken in.
  std::map<std::string, std::string> params;  // The training parameters, checked.
};

absl::StatusOr<TrainSettings> SettleTraining(TrainArguments arguments);

}  // namespace muster
