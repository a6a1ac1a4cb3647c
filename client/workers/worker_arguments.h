#pragma once

#include <string>
#include <vector>

#include "client/cluster/contact.h"
#include "client/cluster/location.h"
#include "worker/comm/open.h"

namespace muster {

// The options of `muster worker`, as typed.
struct WorkerArguments {
  Contact coordinator;
  std::string device = "auto";
  int threads = 0;
  Location location;
  std::vector<std::string> data_roots;
  std::vector<std::string> data_paths;
  std::string nccl_library = CommunicatorOptions().nccl_library;
  std::string log_format = "text";
};

}  // namespace muster
