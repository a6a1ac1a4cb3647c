#include "coordinator/jobs/scheduler.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <absl/strings/str_join.h>

#include "common/status.h"
#include "proto/limits.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

using Values = std::vector<std::string>;

// Starts the name of a job's world. No member can ask for a name with a slash in it.
constexpr std::string_view kPrefix = "job/";
// How long a job waits for a supervisor to replace a worker, which spares it a second load. Every
// GPU worker is replaced after an abort, and is slow to start.
constexpr Duration kCpuReplacementTime = std::chrono::milliseconds(200);
constexpr Duration kGpuReplacementTime = std::chrono::seconds(10);

constexpr char kOtherJobs[] = "other jobs to finish";

std::string WorldOfJob(const std::string& id) { return std::string(kPrefix) + id; }
std::string JobOfWorld(const std::string& world) { return world.substr(kPrefix.size()); }

// A job that named no size takes every worker.
int MostWorkers(const v1::Job& job) {
  return job.spec().workers() > 0 ? job.spec().workers() : kMaxWorldSize;
}

}  // namespace

Scheduler::Scheduler(Clock clock, Membership& membership, Jobs& jobs, Worlds& worlds)
    : clock_(std::move(clock)), membership_(membership), jobs_(jobs), worlds_(worlds) {}

absl::Status Scheduler::Restore(std::span<Member* const> members) {
  for (auto next = jobs_.queue().begin(); next != jobs_.queue().end();) {
    const Jobs::Entry& entry = *(next++)->second;
    if (entry.job.state() != v1::JOB_STATE_RUNNING) continue;
    runs_[entry.job.id()].replacements_due = clock_() + kReconnectionTime;
    if (worlds_.Find(WorldOfJob(entry.job.id())) != nullptr) jobs_.Dequeue(entry);
  }
  for (const Member* member : members) {
    if (!member->epoch || !member->epoch->has_job()) continue;
    const auto run = runs_.find(JobOfWorld(member->epoch->world()));
    if (run != runs_.end()) {
      run->second.survivors.push_back(member->incarnation());
    } else if (member->world != nullptr) {
      return absl::DataLossError("the state is damaged: a worker runs a job that is not stored");
    }
  }
  StartJobs();
  return absl::OkStatus();
}

WorkerPool& Scheduler::PoolOf(const Member& worker) {
  return worker.process().device() == v1::DEVICE_KIND_CUDA ? gpus_ : cpus_;
}

WorkerPool& Scheduler::PoolFor(v1::DeviceKind device, int fewest) {
  const bool on_gpus = device == v1::DEVICE_KIND_UNSPECIFIED ? gpus_.connected() >= fewest
                                                             : device == v1::DEVICE_KIND_CUDA;
  return on_gpus ? gpus_ : cpus_;
}

void Scheduler::NoteReserved(const World& world) {
  reserved_[&PoolOf(*world.members().front())][world.name()] = world.present();
  next_look_ = clock_();
}

void Scheduler::NoteReleased(const World& world) {
  for (auto& [pool, sizes] : reserved_) sizes.erase(world.name());
}

void Scheduler::StartJobs() {
  promised_.clear();
  next_look_ = Instant::max();
  for (auto next = jobs_.queue().begin(); next != jobs_.queue().end();) {
    Jobs::Entry& entry = *(next++)->second;  // Starting a job takes it off the queue.
    if (const auto obstacle = TryToStart(entry)) jobs_.SetWaitingFor(entry, *obstacle);
  }
}

std::optional<std::string> Scheduler::TryToStart(Jobs::Entry& entry) {
  const v1::Job& job = entry.job;
  const v1::JobSpec& spec = job.spec();
  const bool resumes = job.state() == v1::JOB_STATE_RUNNING;
  const int fewest = std::max(
      {resumes ? runs_.at(job.id()).fewest_workers : spec.workers(), spec.min_workers(), 1});
  WorkerPool& pool = PoolFor(resumes ? job.device() : spec.device(), fewest);
  const Hosts avoided = resumes ? runs_.at(job.id()).avoided : Hosts();
  if (pool.connected(avoided) < fewest) {
    return absl::StrFormat(
        "workers: it needs %d, with %d on GPUs and %d on CPUs connected%s", fewest,
        gpus_.connected(avoided), cpus_.connected(avoided),
        avoided.empty() ? "" : " on hosts other than " + absl::StrJoin(avoided, ", "));
  }

  const bool was_promised = !promised_.try_emplace(&pool, kOtherJobs).second;
  int workers = spec.workers() > 0 ? spec.workers() : pool.connected();
  if (resumes) {
    workers = std::clamp(pool.idle(avoided), fewest, MostWorkers(job));
    const Instant due = runs_.at(job.id()).replacements_due;
    const bool patient = workers < job.full_workers() && clock_() < due;
    if (patient) next_look_ = std::min(next_look_, due);
    if (patient || AwaitsSurvivors(job)) return "its workers to regroup";
  }
  if (auto worlds = ReservationsInTheWay(pool, workers)) {
    if (!was_promised) promised_[&pool] = "an earlier job, which waits for " + *worlds;
    return worlds;
  }
  if (was_promised && !resumes) return promised_[&pool];
  if (pool.idle(avoided) < workers) return kOtherJobs;
  if (!was_promised) promised_.erase(&pool);

  const std::vector<Member*> members = pool.Reserve(workers, avoided);
  runs_[job.id()].survivors.clear();
  jobs_.Start(entry, workers, members.front()->process().device());
  worlds_.Start(WorldOfJob(job.id()), members, &job);
  return std::nullopt;
}

std::optional<std::string> Scheduler::ReservationsInTheWay(const WorkerPool& pool, int workers) {
  if (pool.idle() >= workers) return std::nullopt;
  const std::map<std::string, int>& sizes = reserved_[&pool];
  int others = pool.connected();
  for (const auto& [name, size] : sizes) others -= size;
  if (sizes.empty() || others >= workers) return std::nullopt;
  return absl::StrFormat("the workers of reserved world '%s'%s", sizes.begin()->first,
                         sizes.size() > 1 ? absl::StrFormat(" and %d more", sizes.size() - 1) : "");
}

bool Scheduler::AwaitsSurvivors(const v1::Job& job) {
  for (auto& survivors = runs_.at(job.id()).survivors; !survivors.empty(); survivors.pop_back()) {
    const Member* worker = membership_.Find(survivors.back());
    if (worker != nullptr && worker->busy && !worker->stream_broke &&
        worker->epoch->world() == WorldOfJob(job.id())) {
      return true;
    }
  }
  return false;
}

void Scheduler::Tick() {
  if (clock_() >= next_look_) StartJobs();
}

bool Scheduler::Runs(const World& world) const { return world.name().starts_with(kPrefix); }

Jobs::Entry& Scheduler::EntryOf(const World& world) {
  return *jobs_.Find(JobOfWorld(world.name())).value();
}

absl::StatusOr<Values> Scheduler::Serve(Member& worker, const v1::Request& request) {
  const std::string id = JobOfWorld(worker.epoch->world());
  if (!runs_.contains(id)) return absl::AbortedError("the job is over");
  Jobs::Entry& entry = *jobs_.Find(id).value();
  if (request.has_checkpoint()) return TakeCheckpoint(worker, entry, request.checkpoint());
  if (worker.epoch->rank() != 0) return absl::PermissionDeniedError("only rank 0 reports on a job");

  JobStore& store = jobs_.store();
  if (request.has_inputs()) {
    MUSTER_ASSIGN_OR_RETURN(std::string inputs,
                            store.SettleInputs(entry.position, request.inputs()));
    return Values{std::move(inputs)};
  }
  if (request.has_fetch_trees()) {
    return store.ReadTrees(entry.position, request.fetch_trees().first_round(),
                           worker.epoch->stored_rounds());
  }
  if (request.has_model_chunk()) {
    MUSTER_RETURN_IF_ERROR(store.WriteChunk(entry.position, request.model_chunk()));
  } else {
    MUSTER_RETURN_IF_ERROR(jobs_.Succeed(entry, request.result()));
    Finish(id, absl::OkStatus());
  }
  return Values();
}

absl::StatusOr<Values> Scheduler::TakeCheckpoint(Member& worker, Jobs::Entry& entry,
                                                 const v1::Checkpoint& checkpoint) {
  const int before = entry.job.stored_rounds();
  MUSTER_RETURN_IF_ERROR(jobs_.AddCheckpoint(entry, checkpoint, worker.partial_trees));
  if (entry.job.stored_rounds() > before) {
    Run& run = runs_.at(entry.job.id());
    run.losses = run.faults = 0;
    run.first_cause = absl::OkStatus();
    // Growing only after a new tree keeps a trickle of workers from starving the job.
    if (worker.world != nullptr && CanGrow(entry.job)) Interrupt(*worker.world, absl::OkStatus());
  }
  return Values{std::to_string(entry.job.stored_rounds())};
}

bool Scheduler::CanGrow(const v1::Job& job) {
  const WorkerPool& pool = PoolFor(job.device(), 1);
  return job.workers() < MostWorkers(job) && pool.idle(runs_.at(job.id()).avoided) > 0 &&
         !promised_.contains(&pool) && job.stored_rounds() < job.progress().total_rounds();
}

void Scheduler::Recover(World& world, const absl::Status& cause, Setback setback) {
  Run& run = runs_.at(JobOfWorld(world.name()));
  if (setback != Setback::kDeparture) {
    run.first_cause.Update(cause);
    ++(setback == Setback::kLoss ? run.losses : run.faults);
  }
  if (run.losses < kMaxLosses && run.faults < kMaxFaults) return Interrupt(world, cause);
  Fail(world, Error(absl::StatusCode::kAborted, "%s (and %d more tries made no tree)",
                    run.first_cause.message(), run.losses + run.faults - 1));
}

void Scheduler::RunOutOfMemory(const Member& worker, const absl::Status& cause) {
  World& world = *worker.world;
  const v1::Job& job = EntryOf(world).job;
  if (job.workers() >= job.full_workers()) {
    return worker.epoch->stored_rounds() > 0 ? AvoidHostOf(worker, cause) : Fail(world, cause);
  }
  runs_.at(job.id()).fewest_workers = job.workers() + 1;
  Interrupt(world, cause);
}

void Scheduler::AvoidHostOf(const Member& worker, const absl::Status& cause) {
  World& world = *worker.world;
  const v1::Job& job = EntryOf(world).job;
  Run& run = runs_.at(job.id());
  run.avoided.insert(worker.process().host());
  if (PoolOf(worker).connected(run.avoided) <
      std::max({run.fewest_workers, job.spec().min_workers(), 1})) {
    return Fail(world, cause);
  }
  Recover(world, cause, Setback::kFault);
}

void Scheduler::Interrupt(World& world, const absl::Status& loss) {
  Jobs::Entry& entry = EntryOf(world);
  Run& run = runs_.at(entry.job.id());
  for (const Member* worker : world.members()) run.survivors.push_back(worker->incarnation());
  const bool on_gpus = entry.job.device() == v1::DEVICE_KIND_CUDA;
  run.replacements_due = clock_() + (on_gpus ? kGpuReplacementTime : kCpuReplacementTime);
  jobs_.Interrupt(entry, loss);
  worlds_.End(world, absl::UnavailableError(loss.ok() ? "the job is taking in more workers"
                                                      : loss.message()));
  StartJobs();
}

void Scheduler::Fail(World& world, const absl::Status& cause) {
  Jobs::Entry& entry = EntryOf(world);
  jobs_.Fail(entry, cause);
  Finish(entry.job.id(), cause);
}

void Scheduler::Cancel(Jobs::Entry& entry) {
  if (IsFinished(entry.job)) return;
  const absl::Status cause = absl::CancelledError("the job was cancelled");
  jobs_.Fail(entry, cause);
  Finish(entry.job.id(), cause);
}

void Scheduler::Finish(const std::string& id, const absl::Status& cause) {
  runs_.erase(id);
  if (World* world = worlds_.Find(WorldOfJob(id))) worlds_.End(*world, cause);
}

void Scheduler::Describe(v1::ClusterStatus& status) const {
  gpus_.Describe(status);
  cpus_.Describe(status);
}

}  // namespace muster::coordinator
