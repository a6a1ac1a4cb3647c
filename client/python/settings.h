// Python's training parameters, which LightGBM's names let say where to run too.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/daemon/device.h"
#include "worker/tree/params.h"

namespace muster::python {

// Names or aliases, with their values as text.
using GivenParams = std::vector<std::pair<std::string, std::string>>;

struct Settings {
  int threads = 0;  // 0 chooses.
  std::optional<DeviceChoice> device;
  // The rest, by their main names and parsed.
  std::map<std::string, std::string> values;
  TrainParams params;
};

absl::StatusOr<Settings> ParseSettings(const GivenParams& given);

// Calls the command's options what Python calls them.
absl::Status InPythonTerms(const absl::Status& status);

}  // namespace muster::python
