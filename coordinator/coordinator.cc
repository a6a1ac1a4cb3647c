#include "coordinator/coordinator.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/status.h"
#include "coordinator/client_groups.h"
#include "coordinator/tasks.h"
#include "proto/convert.h"

namespace muster::coordinator {
namespace {

// Neither is proof of death alone, but together they are.
constexpr char kLostToAll[] = "its connections to the coordinator and to a peer closed";
// Bounds how late a wait for a key, or an inquiry, ends.
constexpr Duration kLongestTick = std::chrono::milliseconds(100);

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Open(const std::string& state_folder,
                                                               Duration lease, const Clock& clock) {
  MUSTER_ASSIGN_OR_RETURN(Database database, Database::Open(state_folder));
  std::unique_ptr<Coordinator> coordinator(new Coordinator(std::move(database), lease, clock));
  MUSTER_RETURN_IF_ERROR(coordinator->jobs_.Restore());
  coordinator->scheduler_.StartJobs();
  return coordinator;
}

Coordinator::Coordinator(Database database, Duration lease, const Clock& clock)
    : clock_(clock),
      database_(std::move(database)),
      membership_(clock, lease),
      jobs_(database_),
      scheduler_(clock, jobs_, worlds_),
      reservations_(scheduler_, worlds_) {}

void Coordinator::Receive(MemberLink& link, const v1::Request& request) {
  const std::lock_guard lock(mutex_);
  Member* member = membership_.Find(link);
  if (member == nullptr) {
    const absl::Status status = request.has_registration()
                                    ? Register(link, request.registration())
                                    : InvalidArgument("a stream starts with a registration");
    if (!status.ok()) link.Close(status);
    return;
  }
  membership_.Renew(*member);
  if (request.has_leave()) {
    Leave(*member);
  } else if (request.kind_case() != v1::Request::KIND_NOT_SET || request.id() != 0) {
    const Answer answer(membership_, member->incarnation(), request.id());
    if (answer.SendAgain()) return;
    const absl::Status status = Serve(*member, request, answer);
    if (!status.ok()) answer.Refuse(status);
  }
}

absl::Status Coordinator::Register(MemberLink& link, const v1::Registration& registration) {
  Member* member = membership_.Find(registration.incarnation());
  const bool is_new = member == nullptr;
  if (is_new) {
    MUSTER_ASSIGN_OR_RETURN(member, membership_.Add(registration));
  }
  // A token is checked against the role that is asked for, and an incarnation is no secret.
  if (member->is_worker() != registration.has_worker() ||
      member->registration.join().world() != registration.join().world()) {
    return InvalidArgument("the incarnation belongs to a member in another role or world");
  }
  const bool joins = is_new && !member->is_worker();
  if (absl::Status refusal = joins ? worlds_.CheckJoin(*member) : absl::OkStatus(); !refusal.ok()) {
    membership_.Remove(*member, refusal);
    return refusal;
  }
  membership_.Connect(*member, link);
  if (joins) worlds_.Join(*member);
  if (member->is_worker()) {
    Log("%s connected, on %s", member->Describe(), DeviceName(member->process()));
    scheduler_.PoolOf(*member).Add(*member);
    AssignWorkers();
  }
  return absl::OkStatus();
}

absl::Status Coordinator::Serve(Member& member, const v1::Request& request, const Answer& answer) {
  // Ready follows the end of an epoch, and everything else comes before it.
  const bool running = member.world != nullptr;
  if (!member.epoch || request.epoch() != member.epoch->epoch() || running == request.has_ready()) {
    return Error(absl::StatusCode::kAborted, "the request is out of place in epoch %d",
                 request.epoch());
  }
  const int rank = member.epoch->rank();
  switch (request.kind_case()) {
    case v1::Request::kCreateGroup:
      return member.world->CreateGroup(rank, request.create_group(), answer);
    case v1::Request::kDestroyGroup:
      return member.world->DestroyGroup(rank, request.destroy_group(), answer);
    case v1::Request::kExchange:
      return member.world->Exchange(rank, request.exchange(), answer);
    case v1::Request::kBarrier:
      return member.world->Barrier(rank, request.barrier(), answer);
    case v1::Request::kStore:
      return member.world->store().Serve(request.store(), answer, clock_());
    default:
      MUSTER_RETURN_IF_ERROR(ServeWorker(member, request));
      answer.Send();
      return absl::OkStatus();
  }
}

absl::Status Coordinator::ServeWorker(Member& worker, const v1::Request& request) {
  if (!worker.is_worker()) return InvalidArgument("the request is not one for a joined member");
  switch (request.kind_case()) {
    case v1::Request::kProgress:
    case v1::Request::kModelChunk:
    case v1::Request::kResult:
      if (!worker.epoch->has_job()) return InvalidArgument("the worker has no job");
      return scheduler_.Report(worker, request);
    case v1::Request::kTaskResult:
      reservations_.Report(worker, request.task_result());
      return absl::OkStatus();
    case v1::Request::kFailure:
      if (request.failure().code() == 0) return InvalidArgument("a failure needs an error code");
      ReportFailure(worker, FromProto(request.failure()));
      return absl::OkStatus();
    case v1::Request::kReady:
      MarkReady(worker);
      return absl::OkStatus();
    default:
      return InvalidArgument("the request is not one for a registered worker");
  }
}

void Coordinator::AssignWorkers() {
  scheduler_.StartJobs();
  reservations_.StartWorlds();
}

void Coordinator::MarkReady(Member& worker) {
  worker.busy = false;
  scheduler_.PoolOf(worker).Add(worker);
  AssignWorkers();
}

void Coordinator::ReportFailure(Member& worker, const absl::Status& error) {
  World& world = *worker.world;
  if (BlamesPeer(error) && !scheduler_.UnderInquiry(world)) {
    const auto silent = std::ranges::find(world.members(), nullptr, &Member::link);
    if (silent != world.members().end()) return Drop(**silent, kLostToAll);
  }
  if (worker.epoch->has_job()) return scheduler_.ReportFailure(worker, error);
  Fail(world, Annotate(error, worker.Describe()));
}

void Coordinator::Fail(World& world, const absl::Status& cause) {
  if (world.mesh()) return reservations_.Fail(world, cause);
  if (scheduler_.Runs(world)) return scheduler_.Fail(world, cause);
  worlds_.End(world, cause);
}

void Coordinator::Detach(MemberLink& link) {
  const std::lock_guard lock(mutex_);
  Member* member = membership_.Find(link);
  if (member == nullptr) return;
  membership_.Disconnect(*member);
  if (member->world != nullptr && scheduler_.UnderInquiry(*member->world)) {
    Drop(*member, kLostToAll);
  } else if (member->is_worker()) {
    scheduler_.PoolOf(*member).Remove(*member);
    scheduler_.StartJobs();
  }
}

void Coordinator::ReportExit(const v1::ReportExitRequest& request) {
  const std::lock_guard lock(mutex_);
  if (Member* member = membership_.Find(request.incarnation())) Drop(*member, request.cause());
}

void Coordinator::Tick() {
  const std::lock_guard lock(mutex_);
  for (Member* member : membership_.Expired()) Drop(*member, "it stopped sending heartbeats");
  scheduler_.CloseInquiries();
  reservations_.RefuseHopeless();
  worlds_.ExpireWaits(clock_());
}

Duration Coordinator::tick_interval() const {
  return std::min(membership_.heartbeat_interval() / 4, kLongestTick);
}

void Coordinator::Leave(Member& member) {
  if (member.is_worker() && member.world != nullptr) {
    Drop(member, member.epoch->has_job() ? "it left in the middle of the job" : "it left");
  } else {
    Remove(member, absl::OkStatus());
  }
}

void Coordinator::Drop(Member& member, const std::string& reason) {
  const absl::Status cause =
      Error(absl::StatusCode::kUnavailable, "%s was lost: %s", member.Describe(), reason);
  Log("%s", cause.message());
  if (member.world != nullptr) Fail(*member.world, cause);
  Remove(member, absl::NotFoundError("the coordinator dropped this process: " + reason));
}

void Coordinator::Remove(Member& member, const absl::Status& status) {
  const bool was_worker = member.is_worker();
  if (was_worker) scheduler_.PoolOf(member).Remove(member);
  worlds_.Leave(member);
  membership_.Remove(member, status);
  if (was_worker) scheduler_.StartJobs();
}

absl::StatusOr<v1::Job> Coordinator::SubmitJob(const v1::SubmitJobRequest& request) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(const Jobs::Entry* entry, jobs_.Submit(request));
  scheduler_.StartJobs();
  return entry->job;
}

absl::StatusOr<v1::Job> Coordinator::CancelJob(const std::string& id) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(Jobs::Entry* const entry, jobs_.Find(id));
  scheduler_.Cancel(*entry);
  scheduler_.StartJobs();
  return entry->job;
}

absl::Status Coordinator::WatchJob(const std::string& id, JobWatcher& watcher) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(Jobs::Entry* const entry, jobs_.Find(id));
  entry->watchers.insert(&watcher);
  watcher.OnChange(entry->job);
  return absl::OkStatus();
}

void Coordinator::UnwatchJob(const std::string& id, JobWatcher& watcher) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = jobs_.Find(id); entry.ok()) (*entry)->watchers.erase(&watcher);
}

absl::StatusOr<v1::ModelChunk> Coordinator::ReadModel(const std::string& id, int64_t offset) {
  const std::lock_guard lock(mutex_);
  return jobs_.ReadChunk(id, offset);
}

v1::ClusterStatus Coordinator::GetStatus() {
  const std::lock_guard lock(mutex_);
  v1::ClusterStatus status;
  scheduler_.Describe(status);
  worlds_.Describe(status);
  jobs_.Describe(status);
  return status;
}

void Coordinator::CreateWorld(const v1::CreateWorldRequest& request,
                              Done<v1::ClusterStatus::World> done) {
  const std::lock_guard lock(mutex_);
  if (absl::Status bad = CheckName("the world name", request.name()); !bad.ok()) return done(bad);
  reservations_.Create(request, [done = std::move(done)](const absl::StatusOr<World*>& world) {
    world.ok() ? done((*world)->Describe()) : done(world.status());
  });
}

absl::StatusOr<v1::ClusterStatus::World> Coordinator::GetWorld(const std::string& name) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(const World* const world, reservations_.FindAny(name));
  return world->Describe();
}

absl::Status Coordinator::DestroyWorld(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return reservations_.Destroy(name);
}

absl::StatusOr<v1::CreateGroupsResponse> Coordinator::CreateGroups(
    const v1::CreateGroupsRequest& request) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(World* const world, reservations_.Find(request.world()));
  return CreateClientGroups(*world, request);
}

void Coordinator::DestroyGroup(const v1::GroupRequest& request, Done<v1::DestroyResponse> done) {
  const std::lock_guard lock(mutex_);
  reservations_.Run(request.world(), DestroyGroupCall(request.group(), std::move(done)));
}

absl::StatusOr<v1::RankInfo> Coordinator::LookUpRank(const v1::LookUpRankRequest& request) {
  const std::lock_guard lock(mutex_);
  MUSTER_ASSIGN_OR_RETURN(World* const world, reservations_.FindAny(request.world()));
  return DescribeRank(*world, request);
}

void Coordinator::RunCollective(const v1::RunCollectiveRequest& request,
                                Done<v1::RunCollectiveResponse> done) {
  const std::lock_guard lock(mutex_);
  reservations_.Run(request.world(), CollectiveCall(request, std::move(done)));
}

std::string Coordinator::Check(const v1::CheckRequest& request, Done<v1::CheckResponse> done) {
  const std::lock_guard lock(mutex_);
  v1::CreateWorldRequest reservation;
  reservation.set_name("check/" + NewJobId());
  reservation.set_mesh(request.mesh());
  reservation.set_device(request.device());
  reservations_.Create(reservation, [this, request, done = std::move(done)](const auto& world) {
    if (!world.ok()) return done(world.status());
    reservations_.Run((*world)->name(), CheckCall(**world, request.bytes(), done));
  });
  return reservation.name();
}

}  // namespace muster::coordinator
