#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/jobs/jobs.h"
#include "coordinator/members/membership.h"
#include "coordinator/members/worker_pool.h"
#include "coordinator/worlds/worlds.h"

namespace muster::coordinator {

// Puts queued jobs on workers, and takes them through as many epochs as they need.
//
// Jobs start in the order of submission, except that one which needs more workers than are
// connected holds up no other. A job that loses a worker goes on once the survivors have handed in
// their trees, and grows up to the size that it asked for when workers are idle.
class Scheduler {
 public:
  // How many epochs in a row may end without a new tree before the cause counts as the job's own:
  // through the loss of a worker, and through a fault that no loss explains.
  static constexpr int kMaxLosses = 10;
  static constexpr int kMaxFaults = 3;

  enum class Setback { kDeparture, kLoss, kFault };

  Scheduler(Clock clock, Membership& membership, Jobs& jobs, Worlds& worlds);
  // Call it once the jobs and worlds are restored.
  absl::Status Restore(std::span<Member* const> members);

  // Where a worker belongs while it is connected.
  WorkerPool& PoolOf(const Member& worker);
  // Where to look for `fewest` workers or more: unless told, among GPUs if enough are connected.
  WorkerPool& PoolFor(v1::DeviceKind device, int fewest);
  // Tell it of each world that a client reserves, so that jobs can say what holds them up.
  void NoteReserved(const World& world);
  void NoteReleased(const World& world);
  // Starts the jobs that can start. Call it after changing the queue or a pool.
  void StartJobs();
  // Starts the jobs that have waited long enough for replacements.
  void Tick();

  // Whether the world is a job's.
  bool Runs(const World& world) const;
  // Serves a request about the job of a busy worker's latest epoch. Returns the reply's values.
  absl::StatusOr<std::vector<std::string>> Serve(Member& worker, const v1::Request& request);

  // These end the job's world, if it has one. After Recover the job goes on in another, if it may.
  void Recover(World& world, const absl::Status& cause, Setback setback);
  // A job that has shrunk waits for more workers. One that has not fails, unless an earlier epoch
  // has shown that other workers have the memory.
  void RunOutOfMemory(const Member& worker, const absl::Status& cause);
  // For an error that may be the worker's own: the job goes on without that worker's host, or
  // fails if too few workers are elsewhere.
  void AvoidHostOf(const Member& worker, const absl::Status& cause);
  void Fail(World& world, const absl::Status& cause);
  void Cancel(Jobs::Entry& entry);

  void Describe(v1::ClusterStatus& status) const;

 private:
  // What a job that has started carries from one epoch to the next.
  struct Run {
    std::vector<Incarnation> survivors;  // They may hold trees that are not stored.
    Instant replacements_due;
    int fewest_workers = 0;  // That have the memory for it, as far as is known.
    // Not single workers: a host's share its files and libraries, and GPU workers are replaced.
    Hosts avoided;
    // Since the last new tree:
    int losses = 0;
    int faults = 0;
    absl::Status first_cause;
  };

  Jobs::Entry& EntryOf(const World& world);
  // Starts the job if it can. Otherwise says why not.
  std::optional<std::string> TryToStart(Jobs::Entry& entry);
  // Names the reserved worlds, unless the pool has `workers` without theirs.
  std::optional<std::string> ReservationsInTheWay(const WorkerPool& pool, int workers);
  bool AwaitsSurvivors(const v1::Job& job);
  absl::StatusOr<std::vector<std::string>> TakeCheckpoint(Member& worker, Jobs::Entry& entry,
                                                          const v1::Checkpoint& checkpoint);
  bool CanGrow(const v1::Job& job);
  // `loss` is OK if the job is to grow.
  void Interrupt(World& world, const absl::Status& loss);
  void Finish(const std::string& id, const absl::Status& cause);

  Clock clock_;
  Membership& membership_;
  Jobs& jobs_;
  Worlds& worlds_;
  WorkerPool cpus_;
  WorkerPool gpus_;
  // The pools promised to a job that waits for busy workers, and what later jobs then wait for.
  std::map<const WorkerPool*, std::string> promised_;
  std::map<const WorkerPool*, std::map<std::string, int>> reserved_;  // Worlds' sizes, by name.
  Instant next_look_ = Instant::max();
  std::map<std::string, Run> runs_;  // By job.
};

}  // namespace muster::coordinator
