#pragma once

#include <map>

#include <absl/status/status.h>

#include "common/clock.h"
#include "coordinator/jobs.h"
#include "coordinator/worker_pool.h"
#include "coordinator/worlds.h"

namespace muster::coordinator {

// Puts queued jobs on workers, and follows them to their end.
//
// Jobs start in the order of submission, except that one which needs more workers than are
// connected holds up no other.
class Scheduler {
 public:
  // How long a rank's complaint about a peer waits for the real cause to show.
  static constexpr Duration kInquiryTime = std::chrono::seconds(2);

  Scheduler(Clock clock, Jobs& jobs, Worlds& worlds);

  // Where a worker belongs while it is connected.
  WorkerPool& PoolOf(const Member& worker);
  // Where to look for `fewest` workers or more: unless told, among GPUs if enough are connected.
  WorkerPool& PoolFor(v1::DeviceKind device, int fewest);
  // Starts the jobs that can start. Call it after changing the queue or a pool.
  void StartJobs();

  // Whether the world is a job's.
  bool Runs(const World& world) const { return runs_.contains(world.epoch()); }
  // Takes progress, a chunk of the model or the result from a worker in a job's world.
  absl::Status Report(const Member& worker, const v1::Request& request);
  // An error that blames a peer opens an inquiry. Any other fails the job.
  void ReportFailure(const Member& worker, const absl::Status& error);
  bool UnderInquiry(const World& world) const;
  // Fails the jobs whose inquiries have found no better cause in time.
  void CloseInquiries();

  // Both end the job's world, if it has one.
  void Fail(const World& world, const absl::Status& cause);
  void Cancel(Jobs::Entry& entry);

  void Describe(v1::ClusterStatus& status) const;

 private:
  struct Run {
    Jobs::Entry* entry;
    World* world;
    absl::Status complaint;  // Not OK during an inquiry.
    Instant inquiry_end;
  };

  void Start(Jobs::Entry& entry, WorkerPool& pool, int workers);
  void End(const Run& run, const absl::Status& cause);

  Clock clock_;
  Jobs& jobs_;
  Worlds& worlds_;
  WorkerPool cpus_;
  WorkerPool gpus_;
  std::map<uint64_t, Run> runs_;  // By epoch.
};

}  // namespace muster::coordinator
