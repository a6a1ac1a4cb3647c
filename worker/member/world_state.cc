#include "worker/member/world_state.h"

#include <utility>

#include "common/status.h"
#include "proto/groups.h"
#include "worker/member/group_rendezvous.h"
#include "worker/member/watched_communicator.h"

namespace muster {
namespace {

void Retire(GroupState& group) {
  group.world = nullptr;
  group.communicators = {};
}

}  // namespace

WorldState::WorldState(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch)
    : session_(std::move(session)), epoch_(std::move(epoch)) {
  AddGroup(kWorldGroup, AllRanks(epoch_->start().size()));
}

WorldState::~WorldState() {
  for (const auto& [name, group] : groups_) Retire(*group);
  // Closing may wait for peers, so every rank closes in the same order.
  while (!communicators_.empty()) communicators_.pop_back();
}

int WorldState::cuda_device() const {
  return session_->options().cuda_device.value_or(epoch_->start().local_rank());
}

absl::StatusOr<std::vector<std::string>> WorldState::Call(
    v1::Request request, std::optional<absl::Duration> timeout) const {
  return session_->Call(*epoch_, std::move(request), timeout.value_or(session_->options().timeout));
}

absl::StatusOr<Group> WorldState::CreateGroup(const std::string& name, std::vector<int> ranks) {
  MUSTER_RETURN_IF_ERROR(CheckName("the group name", name));
  MUSTER_ASSIGN_OR_RETURN(GroupRanks members,
                          GroupRanks::Create(std::move(ranks), epoch_->start().size()));
  MUSTER_RETURN_IF_ERROR(CheckCreator(epoch_->start().rank(), name, members));
  if (const auto known = groups_.find(name); known != groups_.end()) {
    if (known->second->ranks == members) return Group(known->second);
    return GroupConflict(name, known->second->ranks, members);
  }
  v1::Request request;
  request.mutable_create_group()->set_name(name);
  *request.mutable_create_group()->mutable_ranks() = CompressRanks(members.global_ranks());
  MUSTER_RETURN_IF_ERROR(Call(std::move(request)).status());
  return AddGroup(name, std::move(members));
}

Group WorldState::AddGroup(const std::string& name, GroupRanks ranks) {
  const int rank = *ranks.GroupRank(epoch_->start().rank());
  return Group(groups_[name] = std::make_shared<GroupState>(GroupState{
                   .name = name, .ranks = std::move(ranks), .rank = rank, .world = this}));
}

absl::StatusOr<Group> WorldState::FindGroup(const std::string& name) const {
  if (const auto known = groups_.find(name); known != groups_.end()) return Group(known->second);
  return Error(absl::StatusCode::kNotFound, "rank %d has no group '%s'", epoch_->start().rank(),
               name);
}

absl::Status WorldState::DestroyGroup(const std::string& name) {
  MUSTER_RETURN_IF_ERROR(CheckDestroyable(name));
  MUSTER_RETURN_IF_ERROR(FindGroup(name).status());
  v1::Request request;
  request.mutable_destroy_group()->set_name(name);
  MUSTER_RETURN_IF_ERROR(Call(std::move(request)).status());
  Retire(*groups_.extract(name).mapped());
  std::erase_if(communicators_, [](const auto& comm) { return comm.use_count() == 1; });
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Communicator>> WorldState::OpenCommunicator(const Group& group,
                                                                           Memory memory) {
  MUSTER_RETURN_IF_ERROR(epoch_->status());
  for (const auto& [name, other] : groups_) {
    if (other->communicator(memory) && other->ranks.global_ranks() == group.ranks()) {
      return other->communicator(memory);
    }
  }

  const MemberOptions& member = session_->options();
  CommunicatorOptions options = {
      .memory = memory,
      .timeout = member.timeout,
      .cuda_device = cuda_device(),
      .nccl_library = member.nccl_library,
      .backend = memory == Memory::kHost ? member.host_backend : member.cuda_backend};
  MUSTER_ASSIGN_OR_RETURN(options.local_address, session_->LocalAddress());
  GroupRendezvous rendezvous(*session_, *epoch_, group.name(), ++groups_.at(group.name())->attempts,
                             group.rank(), group.size());
  const std::string name =
      absl::StrFormat("group '%s'%s", group.name(), memory == Memory::kCuda ? " on GPUs" : "");
  ActivityTracker::Subject opening(epoch_->activity(), name, group.ranks(), group.rank());
  opening.BeginOpening();
  CommunicatorOrError opened = member.backends.Open(rendezvous, options);
  if (!opened.ok())
    return Explain(Annotate(opened.status(), "opening " + name), *session_, *epoch_);
  opening.End();
  return communicators_.emplace_back(
      epoch_->Guard(Watch(*std::move(opened), name, group, *session_, *epoch_)));
}

absl::StatusOr<std::shared_ptr<WorldState>> Reach(const std::weak_ptr<WorldState>& world) {
  if (std::shared_ptr<WorldState> state = world.lock()) return state;
  return absl::FailedPreconditionError("the world has been destroyed");
}

}  // namespace muster
