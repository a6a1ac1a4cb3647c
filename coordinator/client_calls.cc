// The part of Coordinator that serves clients.
#include <utility>

#include <absl/time/clock.h>

#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/reservations/client_groups.h"
#include "coordinator/reservations/tasks.h"
#include "proto/errors.h"

namespace muster::coordinator {

template <typename Response>
Done<Response> Coordinator::WhenStored(Done<Response> done) {
  return [this, done = std::move(done)](absl::StatusOr<Response> outcome) {
    if (!journal_.status().ok()) return done(journal_.status());
    journal_.Then([done, outcome = std::move(outcome)] { done(outcome); });
  };
}

absl::StatusOr<v1::Job> Coordinator::SubmitJob(const v1::SubmitJobRequest& request) {
  const Turn turn(*this);
  MUSTER_ASSIGN_OR_RETURN(const Jobs::Entry* entry, jobs_.Submit(request));
  scheduler_.StartJobs();
  return entry->job;
}

absl::StatusOr<v1::Job> Coordinator::CancelJob(const std::string& id) {
  const Turn turn(*this);
  MUSTER_ASSIGN_OR_RETURN(Jobs::Entry* const entry, jobs_.Find(id));
  scheduler_.Cancel(*entry);
  scheduler_.StartJobs();
  MUSTER_RETURN_IF_ERROR(journal_.Sync());
  return entry->job;
}

absl::Status Coordinator::WatchJob(const std::string& id, JobWatcher& watcher) {
  const Turn turn(*this);
  return jobs_.Watch(id, watcher);
}

void Coordinator::UnwatchJob(const std::string& id, JobWatcher& watcher) {
  const Turn turn(*this);
  jobs_.Unwatch(id, watcher);
}

absl::StatusOr<v1::ModelChunk> Coordinator::ReadModel(const std::string& id, int64_t offset) {
  const Turn turn(*this);
  return jobs_.ReadChunk(id, offset);
}

v1::ClusterStatus Coordinator::GetStatus() {
  const Turn turn(*this);
  v1::ClusterStatus status;
  status.set_state_error(ToProto(journal_.Sync()).message());
  scheduler_.Describe(status);
  worlds_.Describe(status);
  jobs_.Describe(status);
  return status;
}

monitor::Overview Coordinator::GetOverview() {
  const std::lock_guard lock(mutex_);
  monitor::Overview overview;
  v1::ClusterStatus& status = *overview.mutable_status();
  status.set_state_error(ToProto(journal_.status()).message());
  scheduler_.Describe(status);
  worlds_.Describe(status);
  jobs_.Summarise(overview);
  overview.mutable_counts()->set_members_lost(members_lost_);
  if (last_check_) *overview.mutable_check() = *last_check_;
  return overview;
}

absl::StatusOr<monitor::History> Coordinator::GetHistory(const std::string& job) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(const Jobs::Entry* entry, jobs_.Find(job));
  return entry->history;
}

void Coordinator::CreateWorld(const v1::CreateWorldRequest& request,
                              Done<v1::ClusterStatus::World> done) {
  const Turn turn(*this);
  if (absl::Status bad = CheckName("the world name", request.name()); !bad.ok()) return done(bad);
  reservations_.Create(request, [done = WhenStored(std::move(done))](const auto& world) {
    world.ok() ? done((*world)->Describe()) : done(world.status());
  });
}

absl::StatusOr<v1::ClusterStatus::World> Coordinator::GetWorld(const std::string& name) {
  const Turn turn(*this);
  MUSTER_ASSIGN_OR_RETURN(const World* const world, reservations_.FindAny(name));
  return world->Describe();
}

absl::Status Coordinator::DestroyWorld(const std::string& name) {
  const Turn turn(*this);
  MUSTER_RETURN_IF_ERROR(reservations_.Destroy(name));
  return journal_.Sync();
}

absl::StatusOr<v1::CreateGroupsResponse> Coordinator::CreateGroups(
    const v1::CreateGroupsRequest& request) {
  const Turn turn(*this);
  MUSTER_ASSIGN_OR_RETURN(World* const world, reservations_.Find(request.world()));
  MUSTER_ASSIGN_OR_RETURN(v1::CreateGroupsResponse groups, CreateClientGroups(*world, request));
  MUSTER_RETURN_IF_ERROR(journal_.Sync());
  return groups;
}

void Coordinator::DestroyGroup(const v1::GroupRequest& request, Done<v1::DestroyResponse> done) {
  const Turn turn(*this);
  reservations_.Run(request.world(),
                    DestroyGroupCall(request.group(), WhenStored(std::move(done))));
}

absl::StatusOr<v1::RankInfo> Coordinator::LookUpRank(const v1::LookUpRankRequest& request) {
  const Turn turn(*this);
  MUSTER_ASSIGN_OR_RETURN(World* const world, reservations_.FindAny(request.world()));
  return DescribeRank(*world, request);
}

void Coordinator::RunCollective(const v1::RunCollectiveRequest& request,
                                Done<v1::RunCollectiveResponse> done) {
  const Turn turn(*this);
  reservations_.Run(request.world(), CollectiveCall(request, WhenStored(std::move(done))));
}

std::string Coordinator::Check(const v1::CheckRequest& request, Done<v1::CheckResponse> done) {
  const Turn turn(*this);
  v1::CreateWorldRequest reservation;
  reservation.set_name(Reservations::kCheckPrefix + NewJobId());
  reservation.set_mesh(request.mesh());
  reservation.set_device(request.device());
  const auto finish = [this, done = std::move(done)](absl::StatusOr<v1::CheckResponse> result) {
    if (result.ok()) RememberCheck(*result);
    done(std::move(result));
  };
  reservations_.Create(reservation, [this, request, finish](const auto& world) {
    if (!world.ok()) return finish(world.status());
    reservations_.Run((*world)->name(), CheckCall(**world, request.bytes(), finish));
  });
  return reservation.name();
}

void Coordinator::RememberCheck(const v1::CheckResponse& result) {
  *last_check_.emplace().mutable_result() = result;
  last_check_->set_end_seconds(absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()));
  journal_.Put(Kind::kLastCheck, 0, "", last_check_->SerializeAsString());
}

}  // namespace muster::coordinator
