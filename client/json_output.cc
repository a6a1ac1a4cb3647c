#include "client/json_output.h"

#include <nlohmann/json.hpp>

#include "proto/convert.h"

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
               {"metrics", MetricsOf(job.progress())}};
  if (!job.waiting_for().empty()) json["waiting_for"] = job.waiting_for();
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

Json FromWorld(const v1::ClusterStatus::World& world) {
  const auto from_group = [&](const v1::ClusterStatus::Group& group) {
    return Json{{"name", group.name()},
                {"ranks", ExpandRanks(group.ranks(), world.size()).value_or(std::vector<int>())}};
  };
  return {{"name", world.name()},
          {"epoch", world.epoch()},
          {"size", world.size()},
          {"members", ArrayOf(world.members(), FromProcess)},
          {"groups", ArrayOf(world.groups(), from_group)}};
}

}  // namespace

std::string ResultJson(const v1::Job& job) {
  const v1::Progress& progress = job.progress();
  const Json seconds = {{"load", progress.load_seconds()}, {"train", progress.train_seconds()}};
  return Json{{"rows", progress.rows()},
              {"features", progress.features()},
              {"rounds", progress.round()},
              {"workers", job.workers()},
              {"recoveries", 0},  // A job that loses a worker fails.
              {"metrics", MetricsOf(progress)},
              {"seconds", seconds}}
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

}  // namespace muster
