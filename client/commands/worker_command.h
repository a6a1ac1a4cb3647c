#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/contact.h"
#include "worker/comm/open.h"

namespace muster {

struct WorkerArguments {
  Contact coordinator;
  std::string device = "auto";
  int threads = 0;
  std::string zone;
  std::string rack;
  std::string host;
  std::string bind;
  std::vector<std::string> data_roots;
  std::vector<std::string> data_paths;
  std::string nccl_library = CommunicatorOptions().nccl_library;
  std::string log_format = "text";
};

// Supervises this node's workers until SIGINT or SIGTERM.
absl::Status RunWorker(const WorkerArguments& typed);

}  // namespace muster
