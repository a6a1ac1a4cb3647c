#include "client/commands/worker_command.h"

#include <atomic>
#include <filesystem>
#include <utility>

#include "client/commands/stop_request.h"
#include "client/workers/worker_process.h"
#include "common/log.h"
#include "common/object_path.h"
#include "common/status.h"
#include "worker/daemon/device.h"

namespace muster {
namespace {

// Follows links once, so that every process of the worker has the same roots.
absl::StatusOr<WorkerArguments> SettleDataRoots(WorkerArguments arguments) {
  namespace fs = std::filesystem;
  if (arguments.data_roots.empty() && arguments.data_paths.empty()) arguments.data_roots = {"."};
  for (std::string& root : arguments.data_roots) {
    if (IsUrl(root)) {
      MUSTER_ASSIGN_OR_RETURN(root, ParseObjectPath(root));
      continue;
    }
    if (std::error_code ignored; !fs::is_directory(root, ignored)) {
      return InvalidArgument("--data-root %s is not a folder", root);
    }
    root = fs::canonical(root);
    if (root == "/")
      return InvalidArgument("jobs may not read all of /: give a narrower --data-root");
  }
  return arguments;
}

}  // namespace

absl::Status RunWorker(const WorkerArguments& typed) {
  MUSTER_ASSIGN_OR_RETURN(const WorkerArguments arguments, SettleDataRoots(typed));
  MUSTER_ASSIGN_OR_RETURN(const DeviceChoice device, ParseDeviceChoice(arguments.device));
  MUSTER_RETURN_IF_ERROR(arguments.location.Check());
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> gpus, FindGpus(device));
  MUSTER_ASSIGN_OR_RETURN(Supervisor::Options options,
                          PlanWorkerProcesses(arguments, gpus, gpus.empty() ? 1 : 0, false));
  StopRequest::Catch();
  StartLog("supervisor", arguments.log_format);
  Log("starting workers on %s, for the coordinator at %s",
      gpus.empty() ? "the CPUs" : absl::StrFormat("%d GPUs", gpus.size()),
      arguments.coordinator.address);
  for (const std::string& root : arguments.data_roots) Log("jobs may read under %s", root);

  // One broken GPU does not take the node's others out of service.
  std::atomic<int> working = options.slots;
  options.on_give_up = [&](const absl::Status& error) {
    Log("%s, and is not replaced", error.message());
    if (--working == 0) StopRequest::Make();
  };
  const Supervisor supervisor(std::move(options));
  StopRequest::Await();
  return working > 0 ? absl::OkStatus() : absl::FailedPreconditionError("no worker can run");
}

}  // namespace muster
