#include "worker/member/world.h"

#include <utility>

#include "common/status.h"
#include "proto/groups.h"
#include "worker/member/join.h"
#include "worker/member/world_state.h"

namespace muster {

absl::StatusOr<World> World::Join(const JoinOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Session> session, StartJoining(options));
  MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Epoch> epoch,
                          session->NextEpoch(session->options().timeout));
  return World(std::move(session), std::move(epoch));
}

World::World(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch)
    : state_(std::make_shared<WorldState>(std::move(session), std::move(epoch))) {}

absl::Status World::Rejoin() {
  if (is_standalone()) return absl::OkStatus();
  const std::shared_ptr<Session> session = state_->shared_session();
  MUSTER_RETURN_IF_ERROR(StartRejoining(*session, state_->epoch()));
  MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Epoch> next,
                          session->NextEpoch(session->options().timeout));
  state_ = std::make_shared<WorldState>(session, std::move(next));
  return absl::OkStatus();
}

uint64_t World::epoch() const { return state_->epoch().start().epoch(); }
const std::string& World::name() const { return state_->epoch().start().world(); }
int World::rank() const { return state_->epoch().start().rank(); }
int World::size() const { return state_->epoch().start().size(); }
int World::local_rank() const { return state_->epoch().start().local_rank(); }
int World::local_size() const { return state_->epoch().start().local_size(); }
bool World::is_standalone() const { return state_->session().options().coordinator.host.empty(); }
int World::cuda_device() const { return state_->cuda_device(); }
absl::Status World::status() const { return state_->epoch().status(); }
Group World::everyone() const { return *FindGroup(kWorldGroup); }

absl::StatusOr<Group> World::CreateGroup(const std::string& name, std::vector<int> ranks) {
  return state_->CreateGroup(name, std::move(ranks));
}

absl::StatusOr<Group> World::FindGroup(const std::string& name) const {
  return state_->FindGroup(name);
}

absl::Status World::DestroyGroup(const std::string& name) { return state_->DestroyGroup(name); }

absl::StatusOr<Mesh> World::CreateMesh(const std::string& name, std::string_view shape) {
  MUSTER_ASSIGN_OR_RETURN(MeshShape axes, ParseMeshShape(shape));
  MUSTER_ASSIGN_OR_RETURN(DeviceMatrix matrix, DeviceMatrix::ForWorld(std::move(axes), size()));
  return CreateMesh(name, std::move(matrix));
}

absl::StatusOr<Mesh> World::CreateMesh(const std::string& name, DeviceMatrix matrix) {
  MUSTER_RETURN_IF_ERROR(CheckName("the mesh name", name));
  MUSTER_RETURN_IF_ERROR(GroupRanks::Create(matrix.devices(), size()).status());
  MUSTER_RETURN_IF_ERROR(matrix.Coordinates(rank()).status());
  return Mesh(state_, name, std::move(matrix), rank());
}

}  // namespace muster
