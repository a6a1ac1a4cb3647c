#include "client/commands/train_command.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <mutex>
#include <utility>

#include "client/cluster/device_kind.h"
#include "client/job/job_actions.h"
#include "client/job/job_spec.h"
#include "client/job/lone_job.h"
#include "client/workers/local_workers.h"
#include "common/data_roots.h"
#include "common/secrets.h"
#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/server.h"
#include "proto/rpc.h"
#include "proto/status_words.h"
#include "worker/daemon/device.h"
#include "worker/daemon/job/inputs.h"

namespace muster {
namespace {

constexpr int kMaxLocalWorkers = 256;

absl::Status Deliver(const ClusterClient& client, const v1::Job& job,
                     const TrainArguments& arguments) {
  MUSTER_RETURN_IF_ERROR(SaveModel(client, job.id(), arguments.output));
  PrintResult(job, arguments.json);
  return absl::OkStatus();
}

absl::Status TrainOnCluster(const TrainArguments& arguments, const DeviceChoice& device,
                            v1::JobSpec spec) {
  MUSTER_ASSIGN_OR_RETURN(const v1::DeviceKind kind, DeviceKindOf(device));
  if (!arguments.state.empty()) {
    return InvalidArgument("--state is for a job that runs here: a coordinator keeps its own");
  }
  spec.set_device(kind);
  KeepGrpcRunning();
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const v1::Job submitted, client.FindOrSubmit(spec));
  const std::string& id = submitted.id();
  if (IsFinished(submitted)) {
    std::cerr << "job " + id + " ended earlier, and this is its outcome then: to train on the " +
                     "files as they are now, give another --id\n";
  } else {
    std::cerr << "submitted job " + id + "\n";
  }
  MUSTER_ASSIGN_OR_RETURN(const v1::Job job, FollowJob(client, id, /*show_queueing=*/true));
  return Deliver(client, job, arguments);
}

// The GPUs for a job of `workers`, where 0 means all of them. None if it is to run on the CPUs.
absl::StatusOr<std::vector<int>> ChooseGpus(const DeviceChoice& device, int workers) {
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> gpus, FindGpus(device));
  if (workers > std::ssize(gpus)) {
    if (device.kind != DeviceChoice::Kind::kCuda) return std::vector<int>();
    return Error(absl::StatusCode::kFailedPrecondition,
                 "%d workers need a GPU each, and --device gives %d", workers, gpus.size());
  }
  if (workers > 0) gpus.resize(workers);
  return gpus;
}

std::vector<std::string> InputsOf(const v1::JobSpec& spec) {
  std::vector<std::string> paths(spec.data().begin(), spec.data().end());
  paths.insert(paths.end(), spec.valid().begin(), spec.valid().end());
  if (!spec.input_model().empty()) paths.push_back(spec.input_model());
  return paths;
}

// The workers of an interrupted run have ended with it, so their leases need not run out.
absl::Status ForgetWorkers(const std::string& state) {
  MUSTER_ASSIGN_OR_RETURN(const auto core,
                          coordinator::Coordinator::Open(state, std::chrono::seconds(1), Now));
  return core->DropAllMembers();
}

// The state may hold a finished model, which no worker would check against the files again.
absl::Status CheckInputsUnchanged(const v1::JobSpec& spec, const std::string& state) {
  const std::string marker = state + "/began";
  struct stat info;
  if (stat(marker.c_str(), &info) != 0) {
    const std::ofstream created(marker);
    return created ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write " + marker);
  }
  MUSTER_ASSIGN_OR_RETURN(const JobInputs inputs, JobInputs::Find(spec, DataRoots::Anywhere()));
  absl::Status same = inputs.CheckNotWrittenAfter(absl::TimeFromTimespec(info.st_mtim));
  if (same.ok()) return same;
  return Error(absl::StatusCode::kAborted, "%s; remove %s to start afresh", same.message(), state);
}

absl::Status TrainAlone(const TrainArguments& arguments, const v1::JobSpec& spec) {
  MUSTER_ASSIGN_OR_RETURN(const FinishedJob finished, RunLoneJob(spec));
  MUSTER_RETURN_IF_ERROR(WriteModel(finished.model, arguments.output));
  PrintResult(finished.job, arguments.json);
  return absl::OkStatus();
}

// `state` is the coordinator's folder, if it is to have one. Sets `spent` once that is of no use.
absl::Status TrainLocally(const TrainArguments& arguments, const DeviceChoice& device,
                          v1::JobSpec spec, const std::string& state, bool& spent) {
  if (spec.workers() > kMaxLocalWorkers) {
    return InvalidArgument("without --coordinator, a job has at most %d workers", kMaxLocalWorkers);
  }
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> gpus, ChooseGpus(device, spec.workers()));
  const int cpu_workers = gpus.empty() ? std::max(spec.workers(), 1) : 0;
  spec.set_workers(cpu_workers + static_cast<int>(gpus.size()));
  if (cpu_workers == 1 && spec.min_workers() <= 1 && state.empty())
    return TrainAlone(arguments, spec);

  KeepGrpcRunning();
  MUSTER_ASSIGN_OR_RETURN(const TransientToken token, TransientToken::Create());
  MUSTER_ASSIGN_OR_RETURN(
      const auto server,
      coordinator::Server::Start({.security = {.tokens = token.path()}, .state_folder = state}));
  const Contact contact = {server->address().ToString(), {.token_file = token.path()}};
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(contact));
  MUSTER_ASSIGN_OR_RETURN(const std::string id, client.Submit(spec));

  // A worker that is lost before the job starts would leave it queued for ever.
  std::mutex mutex;
  absl::Status loss;
  const auto on_loss = [&](const absl::Status& error) {
    const std::lock_guard lock(mutex);
    loss.Update(error);
    client.Cancel(id).IgnoreError();
  };
  MUSTER_ASSIGN_OR_RETURN(const auto workers,
                          LocalWorkers::Start({.coordinator = contact,
                                               .data_paths = InputsOf(spec),
                                               .nccl_library = arguments.nccl_library},
                                              gpus, cpu_workers, on_loss));
  const absl::StatusOr<v1::Job> job = FollowJob(client, id, /*show_queueing=*/false);
  if (job.ok()) {
    absl::Status delivered = Deliver(client, *job, arguments);
    spent = delivered.ok();
    return delivered;
  }
  // Trees are kept unless the job itself has ended.
  spent = client.Watch(id, [](const v1::Job&) {}).ok();
  const std::lock_guard lock(mutex);
  return absl::IsCancelled(job.status()) && !loss.ok() ? loss : job.status();
}

// The state goes once the job has failed or its model is saved, so the next run starts afresh.
absl::Status TrainResumably(const TrainArguments& arguments, const DeviceChoice& device,
                            v1::JobSpec spec) {
  std::string state;
  if (!arguments.state.empty()) {
    state = std::filesystem::path(arguments.state) / "muster-train";
    MUSTER_RETURN_IF_ERROR(ForgetWorkers(state));
    MUSTER_RETURN_IF_ERROR(CheckInputsUnchanged(spec, state));
    spec.set_name("local");
  }
  bool spent = false;
  absl::Status status = TrainLocally(arguments, device, std::move(spec), state, spent);
  if (std::error_code ignored; spent && !state.empty()) std::filesystem::remove_all(state, ignored);
  if (!absl::IsAlreadyExists(status)) return status;
  return InvalidArgument(
      "%s holds an interrupted run of another command: repeat that, or remove it", state);
}

}  // namespace

absl::Status RunTrain(const TrainArguments& typed) {
  MUSTER_ASSIGN_OR_RETURN(const TrainSettings settings, SettleTraining(typed));
  const TrainArguments& arguments = settings.arguments;
  MUSTER_ASSIGN_OR_RETURN(const DeviceChoice device, ParseDeviceChoice(arguments.device));
  MUSTER_ASSIGN_OR_RETURN(v1::JobSpec spec, MakeJobSpec(settings));
  MUSTER_RETURN_IF_ERROR(CheckOutput(arguments.output));
  return arguments.coordinator.address.empty() ? TrainResumably(arguments, device, std::move(spec))
                                               : TrainOnCluster(arguments, device, std::move(spec));
}

}  // namespace muster
