#include "client/local_workers.h"

#include <algorithm>
#include <utility>

#include "client/worker_process.h"
#include "common/status.h"

namespace muster {

absl::StatusOr<std::unique_ptr<LocalWorkers>> LocalWorkers::Start(
    const WorkerArguments& arguments, const std::vector<int>& gpus, int cpu_workers,
    std::function<void(const absl::Status&)> on_loss) {
  MUSTER_ASSIGN_OR_RETURN(
      Supervisor::Options options,
      PlanWorkerProcesses(arguments, gpus, std::max(cpu_workers - 1, 0), /*quiet=*/true));
  options.on_give_up = std::move(on_loss);
  options.replace = false;
  std::unique_ptr<LocalWorkers> workers(new LocalWorkers);
  workers->supervisor_.emplace(std::move(options));
  if (cpu_workers == 0) return workers;

  MUSTER_ASSIGN_OR_RETURN(const Address coordinator, arguments.coordinator.Check());
  MUSTER_ASSIGN_OR_RETURN(
      workers->worker_,
      Worker::Create(
          {.member = {.coordinator = coordinator, .credentials = arguments.coordinator.credentials},
           .data_paths = arguments.data_paths}));
  // Whatever stops it early also fails its job, which is how the user hears of it.
  workers->thread_ = std::jthread([&worker = *workers->worker_] { worker.Run().IgnoreError(); });
  return workers;
}

LocalWorkers::~LocalWorkers() {
  if (worker_) worker_->Stop();
}

}  // namespace muster
