#include "coordinator/coordinator.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {
namespace {

// Neither is proof of death alone, but together they are.
constexpr char kLostToAll[] = "its connections to the coordinator and to a peer closed";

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
    : database_(std::move(database)),
      membership_(clock, lease),
      jobs_(database_),
      scheduler_(clock, jobs_, worlds_) {}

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
    const Answer answer = AnswerTo(*member, request.id());
    if (const absl::Status status = Serve(*member, request, answer); !status.ok()) answer(status);
  }
}

absl::Status Coordinator::Register(MemberLink& link, const v1::Registration& registration) {
  Member* member = membership_.Find(registration.incarnation());
  const bool is_new = member == nullptr;
  if (is_new) {
    MUSTER_ASSIGN_OR_RETURN(member, membership_.Add(registration));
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
    scheduler_.StartJobs();
  }
  return absl::OkStatus();
}

Answer Coordinator::AnswerTo(const Member& member, uint64_t request_id) {
  return [this, incarnation = member.incarnation(), request_id](const auto& values) {
    const Member* asker = membership_.Find(incarnation);
    if (asker == nullptr || request_id == 0) return;
    v1::Event event;
    v1::Reply& reply = *event.mutable_reply();
    reply.set_id(request_id);
    if (values.ok()) {
      reply.mutable_values()->Assign(values->begin(), values->end());
    } else {
      *reply.mutable_error() = ToProto(values.status());
    }
    asker->Send(std::move(event));
  };
}

absl::Status Coordinator::Serve(Member& member, const v1::Request& request, const Answer& answer) {
  // Ready follows the end of an epoch, and everything else comes before it.
  const bool running = member.world != nullptr;
  if (!member.epoch || request.epoch() != member.epoch->epoch() || running == request.has_ready()) {
    return Error(absl::StatusCode::kAborted, "the request is out of place in epoch %d",
                 request.epoch());
  }
  const int rank = member.epoch->rank();
  if (request.has_exchange()) return member.world->Exchange(rank, request.exchange(), answer);
  MUSTER_RETURN_IF_ERROR(request.has_create_group()
                             ? member.world->CreateGroup(rank, request.create_group())
                             : ServeWorker(member, request));
  answer(std::span<const std::string>());
  return absl::OkStatus();
}

absl::Status Coordinator::ServeWorker(Member& worker, const v1::Request& request) {
  if (!worker.is_worker()) return InvalidArgument("the request is not one for a joined member");
  switch (request.kind_case()) {
    case v1::Request::kProgress:
    case v1::Request::kModelChunk:
    case v1::Request::kResult:
      return scheduler_.Report(worker, request);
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

void Coordinator::MarkReady(Member& worker) {
  worker.busy = false;
  scheduler_.PoolOf(worker).Add(worker);
  scheduler_.StartJobs();
}

void Coordinator::ReportFailure(Member& worker, const absl::Status& error) {
  const bool was_under_inquiry = scheduler_.UnderInquiry(*worker.world);
  scheduler_.ReportFailure(worker, error);
  if (worker.world == nullptr || was_under_inquiry) return;
  const std::vector<Member*>& peers = worker.world->members();
  const auto silent = std::ranges::find(peers, nullptr, &Member::link);
  if (silent != peers.end()) Drop(**silent, kLostToAll);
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
}

Duration Coordinator::tick_interval() const {
  return std::min(membership_.heartbeat_interval(), Scheduler::kInquiryTime) / 4;
}

void Coordinator::Leave(Member& member) {
  if (member.is_worker() && member.world != nullptr) {
    Drop(member, "it left in the middle of the job");
  } else {
    Remove(member, absl::OkStatus());
  }
}

void Coordinator::Drop(Member& member, const std::string& reason) {
  const absl::Status cause =
      Error(absl::StatusCode::kUnavailable, "%s was lost: %s", member.Describe(), reason);
  Log("%s", cause.message());
  if (member.world != nullptr && member.is_worker()) {
    scheduler_.Fail(*member.world, cause);
  } else if (member.world != nullptr) {
    worlds_.End(*member.world, cause);
  }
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

}  // namespace muster::coordinator
