#include "coordinator/reservations/reservations.h"

#include <algorithm>

#include <google/protobuf/util/message_differencer.h>

#include "common/status.h"
#include "proto/limits.h"
#include "proto/state.pb.h"

namespace muster::coordinator {
namespace {

absl::Status CheckEnough(const WorkerPool& pool, int size) {
  const int free = pool.CountFree();
  if (free >= size) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "too few workers: %d needed, %d connected, %d of them free", size, pool.connected(),
               free);
}

}  // namespace

absl::Status Reservations::Restore() {
  MUSTER_ASSIGN_OR_RETURN(const auto records, journal_.GetAll(Kind::kReservation));
  for (const Journal::Record& stored : records) {
    state::Reservation record;
    World* world =
        record.ParseFromString(stored.value) ? worlds_.Find(record.request().name()) : nullptr;
    if (world == nullptr || world->present() < std::ssize(world->members())) {
      return journal_.Damaged(Kind::kReservation);
    }
    MUSTER_ASSIGN_OR_RETURN(MeshShape shape, ParseMeshShape(record.mesh()));
    MUSTER_ASSIGN_OR_RETURN(DeviceMatrix mesh, DeviceMatrix::Create(std::move(shape)));
    world->set_mesh(std::move(mesh));
    scheduler_.NoteReserved(*world);
    running_.emplace(world->name(), Reservation{record.request(), TaskQueue(*world)});
    if (world->name().starts_with(kCheckPrefix)) {
      End(*world, absl::AbortedError("the coordinator restarted"));
    }
  }
  return absl::OkStatus();
}

void Reservations::Create(const v1::CreateWorldRequest& request, Done<World*> done) {
  const absl::StatusOr<World*> equal = FindEqual(request);
  if (!equal.ok() || *equal != nullptr) return done(equal);
  absl::StatusOr<Application> application = Plan(request);
  if (!application.ok()) return done(application.status());
  application->done = std::move(done);
  waiting_.push_back(*std::move(application));
  StartWorlds();
}

absl::StatusOr<World*> Reservations::FindEqual(const v1::CreateWorldRequest& request) {
  using google::protobuf::util::MessageDifferencer;
  const auto found = running_.find(request.name());
  if (!worlds_.IsTaken(request.name()) ||
      (found != running_.end() && MessageDifferencer::Equals(found->second.request, request))) {
    return worlds_.Find(request.name());
  }
  return Error(absl::StatusCode::kAlreadyExists, "there is another world '%s'", request.name());
}

absl::StatusOr<Reservations::Application> Reservations::Plan(
    const v1::CreateWorldRequest& request) {
  if (!v1::DeviceKind_IsValid(request.device())) return InvalidArgument("unknown device kind");
  int size = request.size();
  if (size < 0 || size > kMaxWorldSize) {
    return InvalidArgument("a world has 1 to %d members, not %d", kMaxWorldSize, size);
  }
  MUSTER_ASSIGN_OR_RETURN(MeshShape shape,
                          ParseMeshShape(request.mesh().empty() ? "-1" : request.mesh()));
  if (size == 0 && std::ranges::count(shape, MeshAxis::kInferred, &MeshAxis::extent) == 0) {
    MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix mesh, DeviceMatrix::Create(shape));
    size = mesh.size();
  }
  WorkerPool& pool = scheduler_.PoolFor(request.device(), std::max(size, 1));
  if (size == 0) size = std::max(pool.CountFree(), 1);
  MUSTER_ASSIGN_OR_RETURN(DeviceMatrix mesh, DeviceMatrix::ForWorld(std::move(shape), size));
  MUSTER_RETURN_IF_ERROR(CheckEnough(pool, size));
  return Application{.request = request, .mesh = std::move(mesh), .pool = &pool};
}

void Reservations::StartWorlds() {
  waiting_.remove_if([this](const Application& application) {
    if (application.pool->idle() < application.mesh.size() &&
        !worlds_.IsTaken(application.request.name())) {
      return false;
    }
    application.done(Start(application));
    return true;
  });
}

absl::StatusOr<World*> Reservations::Start(const Application& application) {
  const std::string& name = application.request.name();
  if (worlds_.IsTaken(name)) return FindEqual(application.request);
  World& world = worlds_.Start(name, application.pool->Reserve(application.mesh.size()), nullptr);
  world.set_mesh(application.mesh);
  scheduler_.NoteReserved(world);
  running_.emplace(name, Reservation{application.request, TaskQueue(world)});
  state::Reservation record;
  *record.mutable_request() = application.request;
  record.set_mesh(FormatMeshShape(application.mesh.shape()));
  journal_.Put(Kind::kReservation, world.epoch(), "", record.SerializeAsString());
  std::erase_if(failures_, [&](const auto& failure) { return failure.first == name; });
  return &world;
}

void Reservations::RefuseHopeless() {
  waiting_.remove_if([](const Application& application) {
    const absl::Status status = CheckEnough(*application.pool, application.mesh.size());
    if (!status.ok()) application.done(status);
    return !status.ok();
  });
}

absl::StatusOr<World*> Reservations::FindAny(const std::string& name) {
  if (World* world = worlds_.Find(name)) return world;
  const auto failure = std::ranges::find(failures_, name, &decltype(failures_)::value_type::first);
  if (failure == failures_.end()) {
    return Error(absl::StatusCode::kNotFound, "no world '%s' is running", name);
  }
  return Error(absl::StatusCode::kNotFound, "world '%s' has ended: %s", name,
               failure->second.message());
}

absl::StatusOr<World*> Reservations::Find(const std::string& name) {
  MUSTER_ASSIGN_OR_RETURN(World* const world, FindAny(name));
  if (running_.contains(name)) return world;
  return Error(absl::StatusCode::kFailedPrecondition,
               "world '%s' belongs to a job or a program, and not to a client", name);
}

void Reservations::Run(const std::string& world, WorkerCall call) {
  if (const absl::Status status = Find(world).status(); !status.ok()) return call.done(status);
  running_.at(world).calls.Add(std::move(call));
}

void Reservations::Report(Member& worker, const v1::TaskResult& result) {
  if (worker.task) running_.at(worker.world->name()).calls.Report(worker, result);
}

absl::Status Reservations::Destroy(const std::string& name) {
  const absl::Status destroyed =
      Error(absl::StatusCode::kAborted, "world '%s' was destroyed", name);
  const size_t withdrawn = waiting_.remove_if([&](const Application& application) {
    if (application.request.name() == name) application.done(destroyed);
    return application.request.name() == name;
  });
  if (withdrawn > 0) return absl::OkStatus();
  MUSTER_ASSIGN_OR_RETURN(World* const world, Find(name));
  // Only a cause stops workers in the middle of a task.
  End(*world, running_.at(name).calls.empty() ? absl::OkStatus() : destroyed);
  return absl::OkStatus();
}

void Reservations::Fail(World& world, const absl::Status& cause) {
  if (failures_.size() == kFailuresKept) failures_.pop_front();
  failures_.emplace_back(world.name(), cause);
  End(world, cause);
}

void Reservations::End(World& world, const absl::Status& cause) {
  // A code such as UNAVAILABLE would tell clients that the coordinator is away.
  running_.extract(world.name()).mapped().calls.FailAll(absl::AbortedError(cause.message()));
  scheduler_.NoteReleased(world);
  worlds_.End(world, cause);
}

}  // namespace muster::coordinator
