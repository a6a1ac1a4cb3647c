#include "client/output/json_output.h"

#include <cmath>
#include <functional>
#include <iostream>

#include <nlohmann/json.hpp>

#include "proto/collective.h"
#include "proto/groups.h"
#include "proto/status_words.h"

namespace muster {
namespace {

using Json = nlohmann::ordered_json;

template <typename Range, typename Convert>
Json ArrayOf(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json MetricsOf(const v1::Progress& progress) {
  Json metrics = Json::object();
  for (const v1::Metric& metric : progress.metrics()) metrics[metric.name()] = metric.value();
  return metrics;
}

Json FromJob(const v1::Job& job) {
  Json json = {{"id", job.id()},
               {"state", StateName(job)},
               {"round", job.progress().round()},
               {"workers", job.workers()},
               {"recoveries", job.recoveries()},
               {"metrics", MetricsOf(job.progress())}};
  if (!job.waiting_for().empty()) json["waiting_for"] = job.waiting_for();
  if (job.recoveries() > 0) json["last_loss"] = job.last_loss();
  if (job.has_error()) json["error"] = job.error().message();
  return json;
}

Json FromProcess(const v1::Process& process) {
  if (process.host().empty()) return nullptr;
  return {{"host", process.host()}, {"pid", process.pid()}, {"device", DeviceName(process)}};
}

Json FromWorker(const v1::ClusterStatus::Worker& worker) {
  Json json = FromProcess(worker.process());
  json["state"] = worker.busy() ? "busy" : "idle";
  return json;
}

Json RanksOf(const v1::RankList& ranks, const v1::ClusterStatus::World& world) {
  return ExpandRanks(ranks, world.size()).value_or(std::vector<int>());
}

Json StallsOf(const v1::ClusterStatus::World& world) {
  return ArrayOf(world.stalls(), [&](const v1::ClusterStatus::Stall& stall) {
    return Json{{"operation", stall.operation()},
                {"seconds", stall.seconds()},
                {"arrived", RanksOf(stall.arrived(), world)},
                {"elsewhere", RanksOf(stall.elsewhere(), world)},
                {"missing", RanksOf(stall.missing(), world)},
                {"description", stall.description()}};
  });
}

Json GroupsOf(const v1::ClusterStatus::World& world) {
  return ArrayOf(world.groups(), [&](const v1::ClusterStatus::Group& group) {
    return Json{{"name", group.name()}, {"ranks", RanksOf(group.ranks(), world)}};
  });
}

Json FromWorld(const v1::ClusterStatus::World& world) {
  Json json = {{"name", world.name()},
               {"epoch", world.epoch()},
               {"size", world.size()},
               {"members", ArrayOf(world.members(), FromProcess)},
               {"groups", GroupsOf(world)}};
  if (!world.stalls().empty()) json["stalls"] = StallsOf(world);
  if (!world.spares().empty()) json["spares"] = ArrayOf(world.spares(), FromProcess);
  if (!world.mesh().empty()) json["mesh"] = world.mesh();
  return json;
}

Json FromTensor(const v1::Tensor& tensor) {
  if (!tensor.ints().empty()) return ArrayOf(tensor.ints(), std::identity());
  if (!tensor.uints().empty()) return ArrayOf(tensor.uints(), std::identity());
  // JSON has no such numbers, and these are Protocol Buffers' spellings.
  return ArrayOf(tensor.floats(), [](double value) -> Json {
    if (std::isfinite(value)) return value;
    return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  });
}

Json FromTiming(const v1::CheckReport::Timing& timing) {
  return {{"axis", timing.axis()},
          {"ranks", timing.group_size()},
          {"collective", Name(timing.kind())},
          {"latency_seconds", timing.latency_seconds()},
          {"bytes", timing.bytes()},
          {"algorithm_bandwidth", timing.algorithm_bandwidth()},
          {"bus_bandwidth", timing.bus_bandwidth()}};
}

Json FromFinding(const v1::CheckReport::Finding& finding) {
  return {{"kind", Name(finding.kind())},
          {"ranks", ArrayOf(finding.ranks(), std::identity())},
          {"detail", finding.detail()}};
}

}  // namespace

std::string ResultJson(const v1::Job& job) {
  const v1::Progress& progress = job.progress();
  const Json seconds = {{"load", progress.load_seconds()}, {"train", progress.train_seconds()}};
  return Json{{"rows", progress.rows()},        {"features", progress.features()},
              {"rounds", progress.round()},     {"workers", job.workers()},
              {"mesh", progress.mesh()},        {"recoveries", job.recoveries()},
              {"metrics", MetricsOf(progress)}, {"seconds", seconds}}
      .dump();
}

std::string JobsJson(const v1::ClusterStatus& status) {
  return ArrayOf(status.jobs(), FromJob).dump();
}

std::string StatusJson(const v1::ClusterStatus& status) {
  return Json{{"workers", ArrayOf(status.workers(), FromWorker)},
              {"worlds", ArrayOf(status.worlds(), FromWorld)},
              {"jobs", ArrayOf(status.jobs(), FromJob)}}
      .dump();
}

std::string WorldJson(const v1::ClusterStatus::World& world) { return FromWorld(world).dump(); }

std::string WorldsJson(const v1::ClusterStatus& status) {
  return ArrayOf(status.worlds(), FromWorld).dump();
}

std::string GroupsJson(const v1::ClusterStatus::World& world) { return GroupsOf(world).dump(); }

std::string RankJson(const v1::RankInfo& info) {
  return Json{{"rank", info.rank()},
              {"group_rank", info.group_rank()},
              {"group_size", info.group_size()},
              {"coordinates", ArrayOf(info.coordinates(), std::identity())},
              {"process", FromProcess(info.process())}}
      .dump();
}

std::string OutputsJson(const v1::RunCollectiveResponse& response) {
  return ArrayOf(response.outputs(), FromTensor).dump();
}

std::string CheckJson(const v1::CheckResponse& check, bool correct) {
  return Json{{"mesh", check.mesh()},
              {"members", ArrayOf(check.members(), FromProcess)},
              {"correct", correct},
              {"verified", check.report().verified()},
              {"timings", ArrayOf(check.report().timings(), FromTiming)},
              {"findings", ArrayOf(check.report().findings(), FromFinding)}}
      .dump();
}

absl::Status PrintJson(const std::string& json) {
  std::cout << json << '\n';
  return absl::OkStatus();
}

}  // namespace muster
