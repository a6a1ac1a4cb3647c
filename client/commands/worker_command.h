#pragma once

#include <absl/status/status.h>

#include "client/workers/worker_arguments.h"

namespace muster {

// Supervises this node's workers until SIGINT or SIGTERM.
absl::Status RunWorker(const WorkerArguments& typed);

}  // namespace muster
