// `muster run`. See docs/launcher.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/cluster/contact.h"
#include "client/cluster/location.h"

namespace muster {

inline constexpr int kMaxProcessesPerNode = 1024;

struct RunArguments {
  Contact coordinator = {.address = ""};
  std::optional<std::string> world;
  std::string nodes = "1";
  int per_node = 0;  // 0 for one per GPU.
  int max_restarts = 0;
  // In seconds.
  double timeout = 600;
  double stop_grace = 30;
  double restart_grace = 0.5;
  bool no_prefix = false;
  Location location;
  std::vector<std::string> preload;
  std::vector<std::string> command;
};

absl::Status RunRun(const RunArguments& arguments);

}  // namespace muster
