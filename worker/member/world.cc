#include "worker/member/world.h"

#include "common/status.h"
#include "proto/convert.h"
#include "worker/comm/open.h"
#include "worker/member/epoch.h"
#include "worker/member/group_rendezvous.h"
#include "worker/member/session.h"

namespace muster {

absl::StatusOr<std::unique_ptr<World>> World::Join(const JoinOptions& join,
                                                   const MemberOptions& options) {
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", join.world));
  v1::Registration role;
  role.mutable_join()->set_world(join.world);
  role.mutable_join()->set_size(join.size);
  if (join.rank) role.mutable_join()->set_rank(*join.rank);
  std::shared_ptr<Session> session = Session::Open(options, role);
  MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Epoch> epoch, session->NextEpoch(options.timeout));
  return std::make_unique<World>(std::move(session), std::move(epoch));
}

World::World(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch)
    : session_(std::move(session)),
      epoch_(std::move(epoch)),
      everyone_{.name = kWorldGroup, .ranks = AllRanks(size())} {}

World::~World() {
  epoch_->ReleaseAll();
  // Closing may wait for peers, so every rank closes in the same order.
  while (!communicators_.empty()) communicators_.pop_back();
}

const std::string& World::name() const { return epoch_->start().world(); }
int World::rank() const { return epoch_->start().rank(); }
int World::size() const { return epoch_->start().size(); }
int World::local_rank() const { return epoch_->start().local_rank(); }
int World::local_size() const { return epoch_->start().local_size(); }
absl::Status World::status() const { return epoch_->status(); }

absl::StatusOr<Group> World::CreateGroup(std::string name, std::vector<int> ranks) {
  MUSTER_RETURN_IF_ERROR(CheckName("the group name", name));
  MUSTER_ASSIGN_OR_RETURN(GroupRanks members, GroupRanks::Create(std::move(ranks), size()));
  v1::Request request;
  request.mutable_create_group()->set_name(name);
  *request.mutable_create_group()->mutable_ranks() = CompressRanks(members.global_ranks());
  MUSTER_RETURN_IF_ERROR(session_->Call(*epoch_, request, session_->options().timeout).status());
  return Group{.name = std::move(name), .ranks = std::move(members)};
}

absl::StatusOr<Communicator*> World::GetCommunicator(const Group& group, Memory memory) {
  MUSTER_RETURN_IF_ERROR(status());
  Communicator*& shared = by_ranks_[{memory, group.ranks.global_ranks()}];
  if (shared != nullptr) return shared;

  const MemberOptions& member = session_->options();
  if (memory == Memory::kCuda && !member.cuda_device) {
    return absl::FailedPreconditionError("a member without a GPU has no CUDA communicators");
  }
  CommunicatorOptions options = {.memory = memory,
                                 .timeout = member.timeout,
                                 .cuda_device = member.cuda_device.value_or(0),
                                 .nccl_library = member.nccl_library};
  MUSTER_ASSIGN_OR_RETURN(options.local_address, session_->LocalAddress());
  MUSTER_ASSIGN_OR_RETURN(const std::unique_ptr<Rendezvous> rendezvous, NewRendezvous(group));
  absl::StatusOr<std::unique_ptr<Communicator>> opened = OpenCommunicator(*rendezvous, options);
  if (!opened.ok()) {
    MUSTER_RETURN_IF_ERROR(status());
    return Annotate(opened.status(), absl::StrFormat("opening group '%s'", group.name));
  }
  shared = communicators_.emplace_back(*std::move(opened)).get();
  epoch_->Guard(*shared);
  return shared;
}

absl::StatusOr<std::unique_ptr<Rendezvous>> World::NewRendezvous(const Group& group) {
  MUSTER_ASSIGN_OR_RETURN(const int group_rank, group.ranks.GroupRank(rank()));
  return std::make_unique<GroupRendezvous>(*session_, *epoch_, group.name, ++attempts_[group.name],
                                           group_rank, group.ranks.size());
}

}  // namespace muster
