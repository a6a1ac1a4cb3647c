#include "coordinator/scheduler.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {

Scheduler::Scheduler(Clock clock, Jobs& jobs, Worlds& worlds)
    : clock_(std::move(clock)), jobs_(jobs), worlds_(worlds) {}

WorkerPool& Scheduler::PoolOf(const Member& worker) {
  return worker.process().device() == v1::DEVICE_KIND_CUDA ? gpus_ : cpus_;
}

WorkerPool& Scheduler::PoolFor(v1::DeviceKind device, int fewest) {
  const bool on_gpus = device == v1::DEVICE_KIND_UNSPECIFIED ? gpus_.connected() >= fewest
                                                             : device == v1::DEVICE_KIND_CUDA;
  return on_gpus ? gpus_ : cpus_;
}

void Scheduler::StartJobs() {
  std::set<const WorkerPool*> promised;  // To an earlier job that waits for busy workers.
  for (auto next = jobs_.queue().begin(); next != jobs_.queue().end();) {
    Jobs::Entry& entry = *(next++)->second;  // Starting a job takes it off the queue.
    const v1::JobSpec& spec = entry.job.spec();
    const int fewest = std::max(spec.workers(), 1);
    WorkerPool& pool = PoolFor(spec.device(), fewest);
    const int workers = spec.workers() > 0 ? spec.workers() : pool.connected();

    if (pool.connected() < fewest) {
      jobs_.SetWaitingFor(entry, absl::StrFormat("workers: it needs %d, with %d on GPUs and %d on "
                                                 "CPUs connected",
                                                 fewest, gpus_.connected(), cpus_.connected()));
    } else if (promised.contains(&pool) || pool.idle() < workers) {
      promised.insert(&pool);
      jobs_.SetWaitingFor(entry, "other jobs to finish");
    } else {
      Start(entry, pool, workers);
    }
  }
}

void Scheduler::Start(Jobs::Entry& entry, WorkerPool& pool, int workers) {
  // No member can ask for a name with a slash in it.
  World& world = worlds_.Start("job/" + entry.job.id(), pool.Reserve(workers), &entry.job.spec());
  runs_[world.epoch()] = {.entry = &entry, .world = &world};
  jobs_.Start(entry, workers, world.members().front()->process().device());
}

absl::Status Scheduler::Report(const Member& worker, const v1::Request& request) {
  if (worker.epoch->rank() != 0) return absl::PermissionDeniedError("only rank 0 reports on a job");
  const Run& run = runs_.at(worker.world->epoch());
  if (request.has_model_chunk()) return jobs_.WriteChunk(*run.entry, request.model_chunk());
  if (request.has_result()) {
    MUSTER_RETURN_IF_ERROR(jobs_.Succeed(*run.entry, request.result()));
    End(run, absl::OkStatus());
  } else {
    jobs_.SetProgress(*run.entry, request.progress());
  }
  return absl::OkStatus();
}

void Scheduler::ReportFailure(const Member& worker, const absl::Status& error) {
  Run& run = runs_.at(worker.world->epoch());
  if (!BlamesPeer(error)) {
    // A fault in the input is the same on every rank, so naming one would mislead.
    Fail(*run.world, IsInputError(error) ? error : Annotate(error, worker.Describe()));
  } else if (run.complaint.ok()) {
    run.complaint = Annotate(error, worker.Describe());
    run.inquiry_end = clock_() + kInquiryTime;
  }
}

bool Scheduler::UnderInquiry(const World& world) const {
  const auto run = runs_.find(world.epoch());
  return run != runs_.end() && !run->second.complaint.ok();
}

void Scheduler::CloseInquiries() {
  for (auto next = runs_.begin(); next != runs_.end();) {
    const Run run = (next++)->second;  // A copy, for failing the job erases the original.
    if (!run.complaint.ok() && run.inquiry_end <= clock_()) Fail(*run.world, run.complaint);
  }
}

void Scheduler::Fail(const World& world, const absl::Status& cause) {
  const Run& run = runs_.at(world.epoch());
  jobs_.Fail(*run.entry, cause);
  End(run, cause);
}

void Scheduler::Cancel(Jobs::Entry& entry) {
  const absl::Status cause = absl::CancelledError("the job was cancelled");
  const auto run =
      std::ranges::find(runs_, &entry, [](const auto& running) { return running.second.entry; });
  if (run != runs_.end()) {
    Fail(*run->second.world, cause);
  } else if (entry.job.state() == v1::JOB_STATE_QUEUED) {
    jobs_.Fail(entry, cause);
  }
}

void Scheduler::End(const Run& run, const absl::Status& cause) {
  World& world = *run.world;
  runs_.erase(world.epoch());
  worlds_.End(world, cause);
}

void Scheduler::Describe(v1::ClusterStatus& status) const {
  gpus_.Describe(status);
  cpus_.Describe(status);
}

}  // namespace muster::coordinator
