// `muster status`, `muster health` and `muster job`.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "client/cluster/contact.h"

namespace muster {

struct ClientArguments {
  Contact coordinator;
  std::string job;
  std::string output;
  bool json = false;
};

absl::Status RunStatus(const ClientArguments& arguments);
absl::Status RunHealth(const ClientArguments& arguments);
absl::Status RunJobList(const ClientArguments& arguments);
absl::Status RunJobWatch(const ClientArguments& arguments);
absl::Status RunJobCancel(const ClientArguments& arguments);
absl::Status RunJobFetch(const ClientArguments& arguments);

}  // namespace muster
