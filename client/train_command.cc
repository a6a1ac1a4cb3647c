// `muster train`.
#include <iostream>
#include <mutex>
#include <utility>

#include "client/commands.h"
#include "client/job_actions.h"
#include "client/job_spec.h"
#include "client/local_workers.h"
#include "common/secrets.h"
#include "common/status.h"
#include "coordinator/server.h"
#include "worker/daemon/device.h"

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
  if (device.index) {
    return InvalidArgument("a submitted job cannot choose its GPU: use --device cuda");
  }
  if (device.kind == DeviceChoice::Kind::kCpu) spec.set_device(v1::DEVICE_KIND_CPU);
  if (device.kind == DeviceChoice::Kind::kCuda) spec.set_device(v1::DEVICE_KIND_CUDA);
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const std::string id, client.Submit(spec));
  std::cerr << "submitted job " + id + "\n";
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

absl::Status TrainLocally(const TrainArguments& arguments, const DeviceChoice& device,
                          v1::JobSpec spec) {
  if (spec.workers() > kMaxLocalWorkers) {
    return InvalidArgument("without --coordinator, a job has at most %d workers", kMaxLocalWorkers);
  }
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> gpus, ChooseGpus(device, spec.workers()));
  const int cpu_workers = gpus.empty() ? std::max(spec.workers(), 1) : 0;
  spec.set_workers(cpu_workers + static_cast<int>(gpus.size()));

  MUSTER_ASSIGN_OR_RETURN(const TransientToken token, TransientToken::Create());
  MUSTER_ASSIGN_OR_RETURN(const auto server,
                          coordinator::Server::Start({.security = {.tokens = token.path()}}));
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
  if (job.ok()) return Deliver(client, *job, arguments);
  const std::lock_guard lock(mutex);
  return absl::IsCancelled(job.status()) && !loss.ok() ? loss : job.status();
}

}  // namespace

absl::Status RunTrain(const TrainArguments& typed) {
  MUSTER_ASSIGN_OR_RETURN(const TrainSettings settings, SettleTraining(typed));
  const TrainArguments& arguments = settings.arguments;
  MUSTER_ASSIGN_OR_RETURN(const DeviceChoice device, ParseDeviceChoice(arguments.device));
  MUSTER_ASSIGN_OR_RETURN(v1::JobSpec spec, MakeJobSpec(settings));
  MUSTER_RETURN_IF_ERROR(CheckOutput(arguments.output));
  return arguments.coordinator.address.empty() ? TrainLocally(arguments, device, std::move(spec))
                                               : TrainOnCluster(arguments, device, std::move(spec));
}

}  // namespace muster
