#include "client/workers/local_workers.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "client/workers/worker_process.h"
#include "common/status.h"

namespace muster {
namespace {

// A process that always ends before it has connected would leave the job waiting for ever.
constexpr int kMaxExitsPerWorker = 30;

}  // namespace

absl::StatusOr<std::unique_ptr<LocalWorkers>> LocalWorkers::Start(
    const WorkerArguments& arguments, const std::vector<int>& gpus, int cpu_workers,
    std::function<void(const absl::Status&)> on_loss) {
  MUSTER_ASSIGN_OR_RETURN(
      Supervisor::Options options,
      PlanWorkerProcesses(arguments, gpus, std::max(cpu_workers - 1, 0), /*quiet=*/true));
  options.on_give_up = on_loss;
  options.on_exit = [report = options.on_exit, on_loss,
                     exits_left =
                         std::make_shared<std::atomic<int>>(kMaxExitsPerWorker * options.slots)](
                        Incarnation ended, const auto& cause) {
    report(ended, cause);
    if (--*exits_left == 0) on_loss(absl::AbortedError("a worker keeps ending: " + cause));
  };
  options.drain_time = Duration::zero();
  std::unique_ptr<LocalWorkers> workers(new LocalWorkers);
  workers->supervisor_.emplace(std::move(options));
  if (cpu_workers == 0) return workers;

  MUSTER_ASSIGN_OR_RETURN(const Address coordinator, arguments.coordinator.Check());
  MUSTER_ASSIGN_OR_RETURN(
      workers->worker_,
      Worker::Create(
          {.member = {.coordinator = coordinator, .credentials = arguments.coordinator.credentials},
           .data_paths = arguments.data_paths}));
  workers->thread_ = std::jthread([&worker = *workers->worker_, on_loss = std::move(on_loss)] {
    if (const absl::Status end = worker.Run(); !absl::IsCancelled(end)) on_loss(end);
  });
  return workers;
}

LocalWorkers::~LocalWorkers() {
  if (worker_) worker_->Stop();
}

}  // namespace muster
