// The hidden command that a supervisor starts each worker with.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/workers/worker_arguments.h"
#include "common/ids.h"
#include "worker/daemon/supervisor.h"

namespace muster {

inline constexpr char kWorkerProcessCommand[] = "worker-process";

struct WorkerProcessArguments {
  WorkerArguments worker;  // Its device is `cpu` or `cuda:N`.
  Incarnation incarnation = 0;
  pid_t supervisor = 0;
  bool quiet = false;
};

// Ends the process when the worker wants to be replaced. Returns only if it cannot work at all.
absl::Status RunWorkerProcess(const WorkerProcessArguments& arguments);

// Options for a supervisor that runs a worker on each of `gpus` and `cpu_workers` on the CPUs, and
// reports their exits to the coordinator. The caller adds `on_give_up`.
absl::StatusOr<Supervisor::Options> PlanWorkerProcesses(const WorkerArguments& arguments,
                                                        const std::vector<int>& gpus,
                                                        int cpu_workers, bool quiet);

}  // namespace muster
