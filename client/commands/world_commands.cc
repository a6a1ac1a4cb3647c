#include "client/commands/world_commands.h"

#include <algorithm>
#include <iostream>

#include <absl/strings/str_join.h>

#include "client/cluster/cluster_client.h"
#include "client/cluster/device_kind.h"
#include "client/output/json_output.h"
#include "client/output/table.h"
#include "common/printable.h"
#include "common/status.h"
#include "proto/collective.h"
#include "proto/status_words.h"

namespace muster {
namespace {

using Finding = v1::CheckReport::Finding;

template <typename Request>
absl::StatusOr<Request> AskForWorkers(const WorldArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const DeviceChoice device, ParseDeviceChoice(arguments.device));
  MUSTER_ASSIGN_OR_RETURN(const v1::DeviceKind kind, DeviceKindOf(device));
  Request request;
  request.set_mesh(Printable(arguments.mesh));
  request.set_device(kind);
  return request;
}

void PrintTimings(const v1::CheckReport& report) {
  const auto figure = [](double value) { return absl::StrFormat("%.2f", value); };
  std::vector<Row> rows = {
      {"AXIS", "RANKS", "COLLECTIVE", "LATENCY us", "BYTES", "ALGBW GB/s", "BUSBW GB/s"}};
  for (const v1::CheckReport::Timing& timing : report.timings()) {
    Row& row = rows.emplace_back(Row{timing.axis(), std::to_string(timing.group_size()),
                                     Name(timing.kind()), figure(timing.latency_seconds() * 1e6)});
    if (timing.bytes() == 0) continue;
    row.insert(row.end(),
               {std::to_string(timing.bytes()), figure(timing.algorithm_bandwidth() / 1e9),
                figure(timing.bus_bandwidth() / 1e9)});
  }
  PrintTable(std::move(rows));
}

void PrintCheck(const v1::CheckResponse& check, bool correct) {
  std::cout << absl::StrFormat("mesh %s on %d %s workers\n\n", Printable(check.mesh()),
                               check.members_size(),
                               check.members(0).device() == v1::DEVICE_KIND_CUDA ? "GPU" : "CPU");
  PrintTimings(check.report());
  std::cout << '\n';
  if (correct)
    std::cout << "all " << check.report().verified() << " results are right on every rank\n";
  const auto describe = [&](std::string* out, int rank) {
    const v1::Process& process = check.members(rank);
    absl::StrAppendFormat(out, "rank %d (host %s, pid %d, %s)", rank, process.host(), process.pid(),
                          DeviceName(process));
  };
  for (const Finding& finding : check.report().findings()) {
    std::cout << Printable(absl::StrFormat("%s: %s: %s", Name(finding.kind()),
                                           absl::StrJoin(finding.ranks(), " to ", describe),
                                           finding.detail()))
              << '\n';
  }
  if (check.report().findings().empty()) std::cout << "no rank or link is slow beside the others\n";
}

}  // namespace

absl::Status RunWorldCreate(const WorldArguments& arguments) {
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", arguments.world));
  MUSTER_ASSIGN_OR_RETURN(auto request, AskForWorkers<v1::CreateWorldRequest>(arguments));
  request.set_name(arguments.world);
  request.set_size(arguments.size);
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const v1::ClusterStatus::World world, client.CreateWorld(request));
  if (arguments.json) return PrintJson(WorldJson(world));
  std::vector<Row> rows = {{"RANK", "HOST", "PID", "DEVICE"}};
  for (int rank = 0; const v1::Process& process : world.members()) {
    rows.push_back({std::to_string(rank++), process.host(), std::to_string(process.pid()),
                    DeviceName(process)});
  }
  PrintTable(std::move(rows));
  return absl::OkStatus();
}

absl::Status RunWorldList(const WorldArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const v1::ClusterStatus status, client.GetStatus());
  if (arguments.json) return PrintJson(WorldsJson(status));
  std::vector<Row> rows = {{"WORLD", "SIZE", "GROUPS", "MESH"}};
  for (const v1::ClusterStatus::World& world : status.worlds()) {
    rows.push_back({world.name(), std::to_string(world.size()), std::to_string(world.groups_size()),
                    world.mesh()});
  }
  PrintTable(std::move(rows));
  return absl::OkStatus();
}

absl::Status RunWorldDestroy(const WorldArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  return client.DestroyWorld(Printable(arguments.world));
}

absl::Status RunCheck(const WorldArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(auto request, AskForWorkers<v1::CheckRequest>(arguments));
  request.set_bytes(arguments.bytes);
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const v1::CheckResponse check, client.Check(request));
  const bool correct = std::ranges::count(check.report().findings(), Finding::KIND_WRONG_RESULT,
                                          &Finding::kind) == 0;
  if (arguments.json) {
    std::cout << CheckJson(check, correct) << '\n';
  } else {
    PrintCheck(check, correct);
  }
  return correct ? absl::OkStatus() : absl::DataLossError("a collective gave a wrong result");
}

}  // namespace muster
