#include "client/workers/worker_process.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "client/cluster/cluster_client.h"
#include "common/log.h"
#include "common/process.h"
#include "common/status.h"
#include "worker/daemon/device.h"
#include "worker/daemon/worker.h"

namespace muster {

absl::Status RunWorkerProcess(const WorkerProcessArguments& arguments) {
  DieWithParent(arguments.supervisor);
  // Ctrl-C reaches every process on the terminal, and is the supervisor's to act on.
  std::signal(SIGINT, SIG_IGN);
  // Blocked before any thread starts, so that the one that waits for it gets it.
  sigset_t termination;
  sigemptyset(&termination);
  sigaddset(&termination, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &termination, nullptr);
  if (!arguments.quiet) StartLog("worker", arguments.worker.log_format);

  const WorkerArguments& given = arguments.worker;
  MUSTER_ASSIGN_OR_RETURN(const Address coordinator, given.coordinator.Check());
  MUSTER_ASSIGN_OR_RETURN(const DeviceChoice device, ParseDeviceChoice(given.device));
  MemberOptions member = {.coordinator = coordinator,
                          .credentials = given.coordinator.credentials,
                          .incarnation = arguments.incarnation,
                          .cuda_device = device.index,
                          .nccl_library = given.nccl_library};
  given.location.CopyTo(member);
  MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<Worker> worker,
                          Worker::Create({.member = member,
                                          .threads = given.threads,
                                          .data_roots = given.data_roots,
                                          .data_paths = given.data_paths}));
  std::thread([worker, termination] {
    if (int signal = 0; sigwait(&termination, &signal) == 0) worker->Drain();
  }).detach();
  const absl::Status end = worker->Run();
  if (absl::IsInvalidArgument(end) || absl::IsUnauthenticated(end) ||
      absl::IsPermissionDenied(end)) {
    return Error(absl::StatusCode::kFailedPrecondition, "the coordinator refuses this worker: %s",
                 end.message());
  }
  Log("ending this process: %s", end.message());
  worker->Stop();
  // Tearing down a GPU in a bad state can hang.
  std::_Exit(kExitReplaceMe);
}

absl::StatusOr<Supervisor::Options> PlanWorkerProcesses(const WorkerArguments& arguments,
                                                        const std::vector<int>& gpus,
                                                        int cpu_workers, bool quiet) {
  MUSTER_ASSIGN_OR_RETURN(const Address coordinator, arguments.coordinator.Check());
  const Credentials& credentials = arguments.coordinator.credentials;
  std::vector<std::string> devices(cpu_workers, "cpu");
  for (const int gpu : gpus) devices.push_back(absl::StrFormat("cuda:%d", gpu));
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");

  const auto command = [=](int slot, Incarnation incarnation) {
    std::vector<std::string> words = {program, kWorkerProcessCommand};
    const auto add = [&](const std::string& option, const std::string& value) {
      if (!value.empty()) words.push_back(option + "=" + value);
    };
    add("--coordinator", arguments.coordinator.address);
    add("--token-file", credentials.token_file);
    add("--tls-ca", credentials.tls_ca);
    add("--tls-cert", credentials.tls_cert);
    add("--tls-key", credentials.tls_key);
    if (credentials.insecure) words.emplace_back("--insecure");
    add("--device", devices[slot]);
    add("--threads", arguments.threads > 0 ? std::to_string(arguments.threads) : "");
    add("--zone", arguments.location.zone);
    add("--rack", arguments.location.rack);
    add("--host", arguments.location.host);
    add("--bind", arguments.location.bind);
    add("--nccl-library", arguments.nccl_library);
    add("--log-format", arguments.log_format);
    for (const std::string& root : arguments.data_roots) add("--data-root", root);
    for (const std::string& path : arguments.data_paths) add("--data-path", path);
    add("--incarnation", std::to_string(incarnation));
    add("--supervisor", std::to_string(getpid()));
    if (quiet) words.emplace_back("--quiet");
    return words;
  };
  const auto report = [=](Incarnation incarnation, const std::string& cause) {
    ReportExit(coordinator, credentials, incarnation, cause);
  };
  return Supervisor::Options{
      .slots = static_cast<int>(devices.size()), .command = command, .on_exit = report};
}

}  // namespace muster
