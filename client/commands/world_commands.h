// `muster world` and `muster check`, with their arguments as typed.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>

#include "client/cluster/contact.h"

namespace muster {

struct WorldArguments {
  Contact coordinator;
  std::string world;
  int size = 0;
  std::string mesh;
  std::string device = "auto";
  int64_t bytes = 0;  // For a check.
  bool json = false;
};

absl::Status RunWorldCreate(const WorldArguments& arguments);
absl::Status RunWorldList(const WorldArguments& arguments);
absl::Status RunWorldDestroy(const WorldArguments& arguments);
// Fails if a result was wrong, but not for a part that is only slow.
absl::Status RunCheck(const WorldArguments& arguments);

}  // namespace muster
