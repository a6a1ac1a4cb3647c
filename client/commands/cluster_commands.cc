#include "client/commands/cluster_commands.h"

#include <iostream>
#include <vector>

#include "client/job/job_actions.h"
#include "client/output/json_output.h"
#include "client/output/table.h"
#include "common/printable.h"
#include "common/status.h"
#include "proto/groups.h"
#include "proto/status_words.h"

namespace muster {
namespace {

void PrintWorkers(const v1::ClusterStatus& status) {
  std::vector<Row> rows = {{"WORKER HOST", "PID", "DEVICE", "STATE"}};
  for (const v1::ClusterStatus::Worker& worker : status.workers()) {
    const v1::Process& process = worker.process();
    rows.push_back({process.host(), std::to_string(process.pid()), DeviceName(process),
                    worker.busy() ? "busy" : "idle"});
  }
  PrintTable(std::move(rows));
}

void PrintWorlds(const v1::ClusterStatus& status) {
  std::vector<Row> rows = {{"WORLD", "EPOCH", "GROUP", "RANKS"}};
  for (const v1::ClusterStatus::World& world : status.worlds()) {
    if (world.epoch() == 0) {
      rows.push_back({world.name(), "-", "-",
                      absl::StrFormat("%d of %d have joined", world.members_size(), world.size())});
    }
    if (world.spares_size() > 0) {
      rows.push_back({world.name(), "-", "-", absl::StrFormat("spares: %d", world.spares_size())});
    }
    for (const v1::ClusterStatus::Group& group : world.groups()) {
      rows.push_back(
          {world.name(), std::to_string(world.epoch()), group.name(), FormatRanks(group.ranks())});
    }
  }
  PrintTable(std::move(rows));
}

void PrintStalls(const v1::ClusterStatus& status) {
  for (const v1::ClusterStatus::World& world : status.worlds()) {
    for (const v1::ClusterStatus::Stall& stall : world.stalls()) {
      std::cout << Printable(absl::StrFormat("%s has waited %.0f s in %s", world.name(),
                                             stall.seconds(), stall.description()))
                << '\n';
    }
  }
}

void PrintJobs(const v1::ClusterStatus& status) {
  std::vector<Row> rows = {{"JOB", "STATE", "WORKERS", "ROUND", "NOTE"}};
  for (const v1::Job& job : status.jobs()) {
    const v1::Progress& progress = job.progress();
    rows.push_back(
        {job.id(), StateName(job), std::to_string(job.workers()),
         job.has_progress() ? absl::StrFormat("%d/%d", progress.round(), progress.total_rounds())
                            : "-",
         job.waiting_for().empty() ? job.error().message() : "waiting for " + job.waiting_for()});
  }
  PrintTable(std::move(rows));
}

absl::StatusOr<v1::ClusterStatus> GetStatus(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(v1::ClusterStatus status, client.GetStatus());
  if (!status.state_error().empty())
    std::cerr << "muster: " + Printable(status.state_error()) + "\n";
  return status;
}

absl::StatusOr<ClusterClient> ConnectForJob(const ClientArguments& arguments) {
  MUSTER_RETURN_IF_ERROR(CheckName("the job id", arguments.job));
  return ClusterClient::Connect(arguments.coordinator);
}

}  // namespace

absl::Status RunStatus(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const v1::ClusterStatus status, GetStatus(arguments));
  if (arguments.json) return PrintJson(StatusJson(status));
  PrintWorkers(status);
  std::cout << '\n';
  PrintWorlds(status);
  PrintStalls(status);
  std::cout << '\n';
  PrintJobs(status);
  return absl::OkStatus();
}

absl::Status RunHealth(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_RETURN_IF_ERROR(client.CheckHealth());
  std::cout << "serving\n";
  return absl::OkStatus();
}

absl::Status RunJobList(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const v1::ClusterStatus status, GetStatus(arguments));
  if (arguments.json) return PrintJson(JobsJson(status));
  PrintJobs(status);
  return absl::OkStatus();
}

absl::Status RunJobWatch(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const ClusterClient client, ConnectForJob(arguments));
  MUSTER_ASSIGN_OR_RETURN(const v1::Job job,
                          FollowJob(client, arguments.job, /*show_queueing=*/true));
  PrintResult(job, arguments.json);
  return absl::OkStatus();
}

absl::Status RunJobCancel(const ClientArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const ClusterClient client, ConnectForJob(arguments));
  MUSTER_ASSIGN_OR_RETURN(const v1::Job job, client.Cancel(arguments.job));
  std::cout << "job " << arguments.job << ": " << StateName(job) << '\n';
  return absl::OkStatus();
}

absl::Status RunJobFetch(const ClientArguments& arguments) {
  MUSTER_RETURN_IF_ERROR(CheckOutput(arguments.output));
  MUSTER_ASSIGN_OR_RETURN(const ClusterClient client, ConnectForJob(arguments));
  return SaveModel(client, arguments.job, arguments.output);
}

}  // namespace muster
