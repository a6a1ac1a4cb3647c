#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "client/workers/worker_arguments.h"
#include "worker/daemon/supervisor.h"
#include "worker/daemon/worker.h"

namespace muster {

// The workers of one `muster train`, which end with this object and with this process. The first
// CPU worker is a thread of this process, to save the start-up time and memory of another.
class LocalWorkers {
 public:
  // A worker for each of `gpus`, and `cpu_workers` on the CPUs. A process that ends is
  // replaced. If a worker cannot be, `on_loss` is called, from any thread.
  static absl::StatusOr<std::unique_ptr<LocalWorkers>> Start(
      const WorkerArguments& arguments, const std::vector<int>& gpus, int cpu_workers,
      std::function<void(const absl::Status&)> on_loss);
  ~LocalWorkers();

 private:
  LocalWorkers() = default;

  std::unique_ptr<Worker> worker_;
  std::jthread thread_;
  std::optional<Supervisor> supervisor_;
};

}  // namespace muster
