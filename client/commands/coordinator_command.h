#pragma once

#include <string>

#include <absl/status/status.h>

#include "client/cluster/contact.h"
#include "coordinator/server.h"

namespace muster {

struct CoordinatorArguments {
  std::string listen = kDefaultCoordinatorAddress;
  std::string http;
  std::string state;
  std::string log_format = "text";
  coordinator::Security security;
  double lease_seconds = 10;
};

// Serves until SIGINT or SIGTERM.
absl::Status RunCoordinator(const CoordinatorArguments& arguments);

}  // namespace muster
