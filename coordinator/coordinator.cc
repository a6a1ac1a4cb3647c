#include "coordinator/coordinator.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/log.h"
#include "common/status.h"
#include "coordinator/worlds/stalls.h"
#include "proto/errors.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

// Neither is proof of death alone, but together they are.
constexpr char kLostToAll[] = "its connections to the coordinator and to a peer closed";
// Bounds how late a wait for a key, or an inquiry, ends.
constexpr Duration kLongestTick = std::chrono::milliseconds(100);
// Bounds how long a change waits for its transaction, and an answer for the end of that, when the
// coordinator is never idle.
constexpr Duration kJournalTick = std::chrono::milliseconds(2);

// Whether the request suits how far the member has come. A worker is ready only once its epoch is
// over, and may hand in trees until then.
bool IsInPlace(const Member& member, const v1::Request& request) {
  if (!member.epoch || request.epoch() != member.epoch->epoch()) return false;
  if (request.has_ready()) return member.world == nullptr || !member.is_worker();
  return request.has_checkpoint() ? member.busy : member.world != nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Open(const std::string& state_folder,
                                                               Duration lease, const Clock& clock) {
  MUSTER_ASSIGN_OR_RETURN(Database database, Database::Open(state_folder));
  std::unique_ptr<Coordinator> coordinator(
      new Coordinator(std::move(database), !state_folder.empty(), lease, clock));
  if (!state_folder.empty()) MUSTER_RETURN_IF_ERROR(coordinator->Restore());
  return coordinator;
}

Coordinator::Coordinator(Database database, bool durable, Duration lease, const Clock& clock)
    : clock_(clock),
      journal_(std::move(database), durable),
      membership_(clock, lease, journal_),
      worlds_(clock, journal_),
      jobs_(journal_),
      scheduler_(clock, membership_, jobs_, worlds_),
      reservations_(journal_, scheduler_, worlds_) {}

absl::Status Coordinator::Restore() {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Member*> members, membership_.Restore());
  MUSTER_RETURN_IF_ERROR(worlds_.Restore(members));
  MUSTER_RETURN_IF_ERROR(jobs_.Restore());
  MUSTER_RETURN_IF_ERROR(reservations_.Restore());
  MUSTER_RETURN_IF_ERROR(scheduler_.Restore(members));
  MUSTER_ASSIGN_OR_RETURN(const auto check, journal_.Get(Kind::kLastCheck, 0, ""));
  if (check && !last_check_.emplace().ParseFromString(*check)) {
    return journal_.Damaged(Kind::kLastCheck);
  }
  return journal_.Sync();
}

void Coordinator::Receive(MemberLink& link, const v1::Request& request) {
  const Turn turn(*this);
  Member* member = membership_.Find(link);
  if (member == nullptr) {
    const absl::Status status = request.has_registration()
                                    ? Register(link, request.registration())
                                    : InvalidArgument("a stream starts with a registration");
    if (!status.ok()) CloseWhenStored(journal_, link, status);
    return;
  }
  membership_.Renew(*member);
  if (request.has_activity() && IsInPlace(*member, request)) {
    NoteActivity(*member, request.activity(), clock_());
  }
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
  if (absl::Status refusal = joins ? worlds_.CheckJoin(*member) : member->dismissal;
      !refusal.ok()) {
    membership_.Remove(*member, refusal);
    return refusal;
  }
  membership_.Connect(*member, link);
  if (joins) worlds_.Join(*member);
  // An epoch may have started without it while it was away.
  if (!joins && member->is_node() && !member->busy) worlds_.MakeRoom(*member);
  if (member->is_worker()) {
    Log("%s connected, on %s", member->Describe(), DeviceName(member->process()));
    scheduler_.PoolOf(*member).Add(*member);
    AssignWorkers();
  }
  return absl::OkStatus();
}

absl::Status Coordinator::Serve(Member& member, const v1::Request& request, const Answer& answer) {
  if (request.has_diagnose()) {
    answer.Send(worlds_.Diagnose(member));
    return absl::OkStatus();
  }
  if (!IsInPlace(member, request)) {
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
      return member.world->Barrier(rank, request.barrier(), answer, clock_());
    case v1::Request::kStore:
      return member.world->store().Serve(request.store(), answer, clock_());
    case v1::Request::kInputs:
    case v1::Request::kFetchTrees:
    case v1::Request::kCheckpoint:
    case v1::Request::kModelChunk:
    case v1::Request::kResult:
      return ServeJob(member, request, answer);
    case v1::Request::kTaskResult:
      reservations_.Report(member, request.task_result());
      break;
    case v1::Request::kFailure:
      if (request.failure().code() == 0) return InvalidArgument("a failure needs an error code");
      ReportFailure(member, FromProto(request.failure()));
      break;
    case v1::Request::kConclude:
      return Conclude(member, request.conclude().failure());
    case v1::Request::kReady:
      MUSTER_RETURN_IF_ERROR(MarkReady(member));
      break;
    default:
      return InvalidArgument("the request is not one for a registered member");
  }
  answer.Send();
  return absl::OkStatus();
}

absl::Status Coordinator::ServeJob(Member& worker, const v1::Request& request,
                                   const Answer& answer) {
  if (!worker.epoch->has_job()) return InvalidArgument("the member has no job");
  const absl::StatusOr<std::vector<std::string>> values = scheduler_.Serve(worker, request);
  if (values.ok()) answer.Send(*values);
  // A full disk is not the job's fault. The worker repeats its request on a new stream.
  if (values.ok() || values.status() != journal_.status()) return values.status();
  CloseWhenStored(journal_, *worker.link, absl::UnavailableError("the disk has room again"));
  return absl::OkStatus();
}

void Coordinator::AssignWorkers() {
  scheduler_.StartJobs();
  reservations_.StartWorlds();
}

absl::Status Coordinator::MarkReady(Member& member) {
  if (!member.busy) return absl::OkStatus();
  if (member.world != nullptr) {
    worlds_.End(*member.world, absl::UnavailableError(member.Describe() + " began to rejoin"));
  }
  if (!member.is_worker()) MUSTER_RETURN_IF_ERROR(worlds_.CheckJoin(member));
  member.busy = false;
  member.free_since = clock_();
  member.partial_trees = std::string();
  member.Save();
  if (member.is_worker()) {
    scheduler_.PoolOf(member).Add(member);
    AssignWorkers();
  } else {
    worlds_.Join(member);
  }
  return absl::OkStatus();
}

absl::Status Coordinator::Conclude(Member& node, const std::string& failure) {
  if (!node.is_node()) return InvalidArgument("only a node can conclude its world");
  const absl::Status cause =
      failure.empty() ? absl::OkStatus() : absl::FailedPreconditionError(failure);
  const absl::Status dismissal = cause.ok() ? absl::OutOfRangeError("the world is done") : cause;
  for (Member* spare : worlds_.Conclude(*node.world, cause)) {
    spare->dismissal = dismissal;
    if (spare->link != nullptr) membership_.Remove(*spare, dismissal);
  }
  return absl::OkStatus();
}

void Coordinator::ReportFailure(Member& member, const absl::Status& error) {
  World& world = *member.world;
  const absl::Status named = Annotate(error, member.Describe());
  if (BlamesPeer(error)) {
    if (world.inquiry()) return;
    if (Member* silent = world.FindCutOff()) return Drop(*silent, kLostToAll);
    world.inquiry() = {named, clock_() + kInquiryTime};
    if (!world.mesh()) return;
  }
  const bool gpu_fault =
      absl::IsInternal(error) && member.process().device() == v1::DEVICE_KIND_CUDA;
  if (!scheduler_.Runs(world) || gpu_fault) {
    return Interrupt(world, named, Scheduler::Setback::kFault);
  }
  if (absl::IsResourceExhausted(error)) return scheduler_.RunOutOfMemory(member, named);
  // A fault in the input is the same on every rank, so naming one would mislead.
  if (IsInputError(error)) return scheduler_.Fail(world, error);
  scheduler_.AvoidHostOf(member, named);
}

void Coordinator::CloseInquiry(World& world) {
  const absl::Status complaint = std::exchange(world.inquiry(), std::nullopt)->complaint;
  std::vector<Member*> absent;
  std::ranges::copy_if(world.members(), std::back_inserter(absent),
                       [](const Member* member) { return member && member->link == nullptr; });
  // A program may well go on without a peer that has left.
  if (absent.empty() && scheduler_.Runs(world)) {
    Interrupt(world, complaint, Scheduler::Setback::kFault);
  }
  for (Member* member : absent) Drop(*member, kLostToAll);
}

void Coordinator::Interrupt(World& world, const absl::Status& cause, Scheduler::Setback setback) {
  if (world.mesh()) return reservations_.Fail(world, cause);
  if (scheduler_.Runs(world)) return scheduler_.Recover(world, cause, setback);
  worlds_.End(world, cause);
}

void Coordinator::Detach(MemberLink& link) {
  const Turn turn(*this);
  Member* member = membership_.Find(link);
  if (member == nullptr) return;
  membership_.Disconnect(*member);
  if (member->world != nullptr && member->world->inquiry()) {
    Drop(*member, kLostToAll);
  } else if (member->is_worker()) {
    scheduler_.PoolOf(*member).Remove(*member);
    scheduler_.StartJobs();
  }
}

void Coordinator::ReportExit(const v1::ReportExitRequest& request) {
  const Turn turn(*this);
  if (Member* member = membership_.Find(request.incarnation())) Drop(*member, request.cause());
}

void Coordinator::Tick() {
  const Turn turn(*this);
  const Instant now = clock_();
  // While nothing can be stored, members are not answered, so their silence means nothing.
  if (now >= next_check_ && journal_.status().ok()) {
    next_check_ = now + check_interval() - tick_interval() / 2;
    for (Member* member : membership_.Expired()) Drop(*member, "it stopped sending heartbeats");
    for (const std::string& name : worlds_.InquiriesOver()) CloseInquiry(*worlds_.Find(name));
    scheduler_.Tick();
    reservations_.RefuseHopeless();
    worlds_.Tick();
  }
  journal_.Poll(now);
  if (std::exchange(storing_, journal_.status().ok()) && !storing_) {
    jobs_.WarnWatchers("the disk: " + ToProto(journal_.status()).message());
  }
}

void Coordinator::Idle(const std::function<void()>& wake) {
  if (!journal_.durable()) return;
  const Turn turn(*this);
  journal_.Poll(clock_(), wake);
}

Duration Coordinator::check_interval() const {
  return std::min(membership_.heartbeat_interval() / 4, kLongestTick);
}

Duration Coordinator::tick_interval() const {
  return journal_.durable() ? std::min(check_interval(), kJournalTick) : check_interval();
}

absl::Status Coordinator::DropAllMembers() {
  const Turn turn(*this);
  for (Member* member : membership_.All()) {
    Drop(*member, "the run was interrupted", Scheduler::Setback::kDeparture);
  }
  return journal_.Sync();
}

void Coordinator::Leave(Member& member) {
  if (member.is_worker() && member.world != nullptr) {
    Drop(member, "it left", Scheduler::Setback::kDeparture);
  } else {
    Remove(member, absl::OkStatus());
  }
}

void Coordinator::Drop(Member& member, const std::string& reason, Scheduler::Setback setback) {
  const absl::Status cause =
      Error(absl::StatusCode::kUnavailable, "%s was lost: %s", member.Describe(), reason);
  Log("%s", cause.message());
  if (setback != Scheduler::Setback::kDeparture) ++members_lost_;
  if (member.world != nullptr) Interrupt(*member.world, cause, setback);
  Remove(member, absl::NotFoundError("the coordinator dropped this process: " + reason));
}

void Coordinator::Remove(Member& member, const absl::Status& status) {
  const bool was_worker = member.is_worker();
  if (was_worker) scheduler_.PoolOf(member).Remove(member);
  worlds_.Leave(member);
  membership_.Remove(member, status);
  if (was_worker) scheduler_.StartJobs();
}

}  // namespace muster::coordinator
