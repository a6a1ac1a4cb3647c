// The coordinator's core, which knows no gRPC.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/database.h"
#include "coordinator/jobs.h"
#include "coordinator/membership.h"
#include "coordinator/scheduler.h"
#include "coordinator/worlds.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

// Passes each call to the parts that it concerns, under one lock. No call waits for a member.
// proto/coordinator.proto gives the calls' meanings and errors.
class Coordinator {
 public:
  static absl::StatusOr<std::unique_ptr<Coordinator>> Open(const std::string& state_folder,
                                                           Duration lease, const Clock& clock);

  // A request on a member's stream. The link must live until Detach.
  void Receive(MemberLink& link, const v1::Request& request);
  // The stream has ended, for whatever reason.
  void Detach(MemberLink& link);
  void ReportExit(const v1::ReportExitRequest& request);

  // Acts on the leases and inquiries that have run out. Call it once per tick_interval().
  void Tick();
  Duration tick_interval() const;

  absl::StatusOr<v1::Job> SubmitJob(const v1::SubmitJobRequest& request);
  absl::StatusOr<v1::Job> CancelJob(const std::string& id);
  // Tells the watcher how the job stands, and then of every change until Unwatch.
  absl::Status WatchJob(const std::string& id, JobWatcher& watcher);
  void UnwatchJob(const std::string& id, JobWatcher& watcher);
  // Empty at the end of the model.
  absl::StatusOr<v1::ModelChunk> ReadModel(const std::string& id, int64_t offset);

  v1::ClusterStatus GetStatus();

 private:
  Coordinator(Database database, Duration lease, const Clock& clock);

  absl::Status Register(MemberLink& link, const v1::Registration& registration);
  // Answers through `answer`, now or later, unless it returns an error.
  absl::Status Serve(Member& member, const v1::Request& request, const Answer& answer);
  absl::Status ServeWorker(Member& worker, const v1::Request& request);
  Answer AnswerTo(const Member& member, uint64_t request_id);
  void MarkReady(Member& worker);
  void ReportFailure(Member& worker, const absl::Status& error);
  void Leave(Member& member);
  // Gives a member up for lost, which ends its epoch.
  void Drop(Member& member, const std::string& reason);
  void Remove(Member& member, const absl::Status& status);

  std::mutex mutex_;
  Database database_;
  Membership membership_;
  Worlds worlds_;
  Jobs jobs_;
  Scheduler scheduler_;
};

}  // namespace muster::coordinator
