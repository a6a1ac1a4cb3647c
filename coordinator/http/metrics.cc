#include "coordinator/http/metrics.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "common/printable.h"
#include "proto/collective.h"
#include "proto/curves.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;
using Series = std::map<Labels, double>;

// Of the jobs, and of the worlds, that have series of their own.
constexpr size_t kMostNamed = 100;
constexpr size_t kMaxLabelBytes = 255;

class Exposition {
 public:
  // As Prometheus has it, a counter's name ends in "_total".
  Series& Add(const std::string& name, const char* help) {
    const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    families_.push_back({.name = "muster_" + name, .help = help, .type = type});
    return series_.emplace_back();
  }

  std::string Format() && {
    for (size_t i = 0; i < families_.size(); ++i) {
      for (const auto& [labels, value] : series_[i]) {
        families_[i].metric.push_back({.label = labels, .counter = {value}, .gauge = {value}});
      }
    }
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    const prometheus::Serializer& serializer = prometheus::TextSerializer();
    return serializer.Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
  std::deque<Series> series_;
};

Labels By(const char* name, const std::string& value, Labels others = {}) {
  others.insert(others.begin(), {name, Printable(value.substr(0, kMaxLabelBytes))});
  return others;
}

void AddWorkers(const monitor::Overview& overview, Exposition& out) {
  const auto labels = [](bool on_gpu, bool busy) {
    return By("device", on_gpu ? "cuda" : "cpu", By("state", busy ? "busy" : "idle"));
  };
  Series& workers = out.Add("workers", "Connected workers.");
  for (const bool on_gpu : {false, true}) {
    for (const bool busy : {false, true}) {
      workers[labels(on_gpu, busy)] = static_cast<double>(
          std::ranges::count_if(overview.status().workers(), [&](const auto& worker) {
            return worker.busy() == busy &&
                   (worker.process().device() == v1::DEVICE_KIND_CUDA) == on_gpu;
          }));
    }
  }
  std::set<std::string_view> hosts;
  for (const auto& worker : overview.status().workers()) hosts.insert(worker.process().host());
  out.Add("hosts", "Hosts with a connected worker.")[{}] = hosts.size();
  out.Add("members_lost_total", "Workers and programs that were given up for lost.")[{}] =
      overview.counts().members_lost();
}

void AddWorlds(const v1::ClusterStatus& status, Exposition& out) {
  Series& worlds = out.Add("worlds", "Worlds, of jobs, clients and programs.");
  for (const char* state : {"joining", "running"}) worlds[By("state", state)] = 0;
  std::multimap<double, const v1::ClusterStatus::World*, std::greater<>> stalled;
  for (const v1::ClusterStatus::World& world : status.worlds()) {
    ++worlds[By("state", world.epoch() == 0 ? "joining" : "running")];
    if (!world.stalls().empty()) stalled.emplace(world.stalls(0).seconds(), &world);
  }
  Series& stalls =
      out.Add("world_stall_seconds", "The longest wait in a join, a barrier or a collective.");
  for (const auto& [seconds, world] : stalled) {
    if (stalls.size() < kMostNamed) stalls.emplace(By("world", world->name()), seconds);
  }
}

void AddJobCounts(const monitor::Overview& overview, Exposition& out) {
  Series& jobs = out.Add("jobs", "Unfinished jobs. One that has started may be recovering.");
  for (const char* state : {"queued", "running", "recovering"}) jobs[By("state", state)] = 0;
  for (const v1::Job& job : overview.status().jobs()) {
    const bool recovering = job.state() == v1::JOB_STATE_RUNNING && job.workers() == 0;
    if (!IsFinished(job)) ++jobs[By("state", recovering ? "recovering" : StateName(job))];
  }
  const monitor::Counts& counts = overview.counts();
  Series& finished = out.Add("jobs_finished_total", "Jobs that have ended.");
  for (const char* state : {"succeeded", "failed", "cancelled"}) finished[By("state", state)] = 0;
  for (const auto& [state, count] : counts.finished_jobs()) finished[By("state", state)] = count;
  out.Add("recoveries_total", "Epochs of jobs that a loss has ended.")[{}] = counts.recoveries();
  out.Add("rounds_total", "Boosting rounds that were stored.")[{}] = counts.rounds();
}

void AddRunningJobs(const v1::ClusterStatus& status, Exposition& out) {
  Series& round = out.Add("job_round", "The rounds that a running job has stored.");
  Series& target = out.Add("job_target_rounds", "The rounds that a running job was asked for.");
  Series& workers = out.Add("job_workers", "The workers of a running job.");
  Series& recoveries = out.Add("job_recoveries", "The recoveries of a running job.");
  Series& metrics = out.Add("job_metric", "A running job's latest value of a metric.");
  for (const v1::Job& job : status.jobs()) {
    if (job.state() != v1::JOB_STATE_RUNNING || round.size() == kMostNamed) continue;
    const Labels id = By("id", job.id());
    const v1::Progress& progress = job.progress();
    round[id] = progress.round();
    target[id] = progress.total_rounds();
    workers[id] = job.workers();
    recoveries[id] = job.recoveries();
    for (int i = 0; i < std::min(progress.metrics_size(), kMaxCurves); ++i) {
      metrics[By("metric", progress.metrics(i).name(), id)] = progress.metrics(i).value();
    }
  }
}

void AddCheck(const monitor::Check& check, Exposition& out) {
  using Finding = v1::CheckReport::Finding;
  const v1::CheckReport& report = check.result().report();
  out.Add("check_timestamp_seconds", "When the last check ended.")[{}] = check.end_seconds();
  Series& findings = out.Add("check_findings", "What the last check found.");
  for (const Finding::Kind kind :
       {Finding::KIND_WRONG_RESULT, Finding::KIND_SLOW_RANK, Finding::KIND_SLOW_LINK}) {
    findings[By("kind", Name(kind))] =
        static_cast<double>(std::ranges::count(report.findings(), kind, &Finding::kind));
  }
  Series& bandwidth = out.Add("check_bus_bytes_per_second", "The last check's bus bandwidths.");
  for (const v1::CheckReport::Timing& timing : report.timings()) {
    if (timing.bytes() == 0 || bandwidth.size() == kMostNamed) continue;
    bandwidth[By("axis", timing.axis(), By("collective", Name(timing.kind())))] =
        timing.bus_bandwidth();
  }
}

}  // namespace

std::string FormatMetrics(const monitor::Overview& overview) {
  Exposition out;
  out.Add("build_info", "The coordinator's version.")[By("version", MUSTER_VERSION)] = 1;
  AddWorlds(overview.status(), out);
  if (overview.has_counts()) {
    out.Add("state_failing", "1 while the coordinator cannot store its state.")[{}] =
        overview.status().state_error().empty() ? 0 : 1;
    AddWorkers(overview, out);
    AddJobCounts(overview, out);
    AddRunningJobs(overview.status(), out);
  }
  if (overview.has_check()) AddCheck(overview.check(), out);
  return std::move(out).Format();
}

}  // namespace muster::coordinator
