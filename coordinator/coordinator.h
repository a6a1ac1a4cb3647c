// The coordinator's core, which knows no gRPC.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/jobs/jobs.h"
#include "coordinator/jobs/scheduler.h"
#include "coordinator/members/membership.h"
#include "coordinator/reservations/reservations.h"
#include "coordinator/state/journal.h"
#include "coordinator/worlds/worlds.h"
#include "proto/coordinator.pb.h"
#include "proto/monitor.pb.h"

namespace muster::coordinator {

// Passes each call to the parts that it concerns, under one lock. No call waits for a member.
// proto/coordinator.proto gives the calls' meanings and errors. With a state folder, what a call
// has to tell members, watchers or a `done` may go out in a later call, once it is stored.
class Coordinator {
 public:
  // How long a member's complaint about a peer waits for the real cause to show.
  static constexpr Duration kInquiryTime = kReconnectionTime;

  static absl::StatusOr<std::unique_ptr<Coordinator>> Open(const std::string& state_folder,
                                                           Duration lease, const Clock& clock);

  // A request on a member's stream. The link must live until Detach.
  void Receive(MemberLink& link, const v1::Request& request);
  // The stream has ended, for whatever reason.
  void Detach(MemberLink& link);
  void ReportExit(const v1::ReportExitRequest& request);

  // Keeps the journal going, and acts on the leases, inquiries and waits that have run out. Call it
  // once per tick_interval().
  void Tick();
  Duration tick_interval() const;
  // For when no call is waiting: moves the journal on without waiting for a tick. `wake` is called,
  // from another thread, when there is cause to do so again.
  void Idle(const std::function<void()>& wake);
  // Gives up on every member at once, as when all are known to have ended with the last
  // coordinator.
  absl::Status DropAllMembers();

  absl::StatusOr<v1::Job> SubmitJob(const v1::SubmitJobRequest& request);
  absl::StatusOr<v1::Job> CancelJob(const std::string& id);
  // Tells the watcher how the job stands, and then of every change until Unwatch.
  absl::Status WatchJob(const std::string& id, JobWatcher& watcher);
  void UnwatchJob(const std::string& id, JobWatcher& watcher);
  // Empty at the end of the model.
  absl::StatusOr<v1::ModelChunk> ReadModel(const std::string& id, int64_t offset);

  v1::ClusterStatus GetStatus();
  // Unlike the other calls, these two are for any thread: they only copy, and never wait for the
  // disk. So they may show a change that is not yet stored.
  monitor::Overview GetOverview();
  absl::StatusOr<monitor::History> GetHistory(const std::string& job);

  // Those with a `done` call it exactly once, now or later.
  void CreateWorld(const v1::CreateWorldRequest& request, Done<v1::ClusterStatus::World> done);
  absl::StatusOr<v1::ClusterStatus::World> GetWorld(const std::string& name);
  absl::Status DestroyWorld(const std::string& name);
  absl::StatusOr<v1::CreateGroupsResponse> CreateGroups(const v1::CreateGroupsRequest& request);
  void DestroyGroup(const v1::GroupRequest& request, Done<v1::DestroyResponse> done);
  absl::StatusOr<v1::RankInfo> LookUpRank(const v1::LookUpRankRequest& request);
  void RunCollective(const v1::RunCollectiveRequest& request, Done<v1::RunCollectiveResponse> done);
  // Returns the name of the check's world. Destroy that once the call is over, or to call it off.
  std::string Check(const v1::CheckRequest& request, Done<v1::CheckResponse> done);

 private:
  // One call's hold on the lock. At its end, what need not wait for the disk goes out.
  class Turn {
   public:
    explicit Turn(Coordinator& core) : lock_(core.mutex_), journal_(core.journal_) {}
    ~Turn() { journal_.Release(); }

   private:
    std::lock_guard<std::mutex> lock_;
    Journal& journal_;
  };

  Coordinator(Database database, bool durable, Duration lease, const Clock& clock);
  absl::Status Restore();
  Duration check_interval() const;
  // Holds a client's answer back until the changes before it are stored.
  template <typename Response>
  Done<Response> WhenStored(Done<Response> done);
  void RememberCheck(const v1::CheckResponse& result);

  absl::Status Register(MemberLink& link, const v1::Registration& registration);
  // Answers through `answer`, now or later, unless it returns an error.
  absl::Status Serve(Member& member, const v1::Request& request, const Answer& answer);
  absl::Status ServeJob(Member& worker, const v1::Request& request, const Answer& answer);
  // Call it after a pool has changed. Queued jobs choose first.
  void AssignWorkers();
  absl::Status MarkReady(Member& member);
  absl::Status Conclude(Member& node, const std::string& failure);
  void ReportFailure(Member& member, const absl::Status& error);
  void CloseInquiry(World& world);
  // Ends the epoch of a world of any kind.
  void Interrupt(World& world, const absl::Status& cause, Scheduler::Setback setback);
  void Leave(Member& member);
  // Gives a member up for lost, which ends its epoch.
  void Drop(Member& member, const std::string& reason,
            Scheduler::Setback setback = Scheduler::Setback::kLoss);
  void Remove(Member& member, const absl::Status& status);

  std::mutex mutex_;
  Clock clock_;
  Instant next_check_;
  bool storing_ = true;  // As of the last tick.
  Journal journal_;
  Membership membership_;
  Worlds worlds_;
  Jobs jobs_;
  Scheduler scheduler_;
  Reservations reservations_;
  int64_t members_lost_ = 0;
  std::optional<monitor::Check> last_check_;
};

}  // namespace muster::coordinator
