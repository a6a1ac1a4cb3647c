#include "coordinator/world.h"

#include <string_view>
#include <unordered_map>
#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "common/status.h"
#include "coordinator/topology.h"
#include "proto/convert.h"

namespace muster::coordinator {

World::World(std::string name, uint64_t epoch, std::vector<Member*> members, const v1::JobSpec* job)
    : name_(std::move(name)),
      epoch_(epoch),
      members_(AssignRanks(std::move(members))),
      present_(static_cast<int>(members_.size())),
      groups_of_rank_(members_.size()) {
  AddGroup(kWorldGroup, AllRanks(present_));

  std::unordered_map<std::string_view, int> members_on_host;
  for (int rank = 0; rank < present_; ++rank) {
    Member& member = *members_[rank];
    member.world = this;
    member.epoch_end.reset();
    v1::EpochStart& start = member.epoch.emplace();
    start.set_world(name_);
    start.set_epoch(epoch_);
    start.set_rank(rank);
    start.set_size(present_);
    start.set_local_rank(members_on_host[member.process().host()]++);
    if (job != nullptr) *start.mutable_job() = *job;
  }
  for (Member* member : members_) {
    member->epoch->set_local_size(members_on_host[member->process().host()]);
    member->SendEpochStart();
  }
}

absl::StatusOr<Group*> World::FindGroup(const std::string& name) {
  const auto found = groups_.find(name);
  if (found != groups_.end()) return &found->second;
  return Error(absl::StatusCode::kNotFound, "there is no group '%s'", name);
}

absl::StatusOr<World::Seat> World::FindSeat(const std::string& group, int rank) {
  MUSTER_ASSIGN_OR_RETURN(Group* const found, FindGroup(group));
  const absl::StatusOr<int> group_rank = found->ranks().GroupRank(rank);
  if (group_rank.ok()) return Seat{found, *group_rank};
  return Error(absl::StatusCode::kPermissionDenied, "rank %d is not a member", rank);
}

absl::Status World::CheckGroup(const std::string& name, const GroupRanks& ranks) const {
  MUSTER_RETURN_IF_ERROR(CheckName("the group name", name));
  if (const auto existing = groups_.find(name); existing != groups_.end()) {
    if (existing->second.ranks() == ranks) return absl::OkStatus();
    return GroupConflict(name, existing->second.ranks(), ranks);
  }
  for (const int rank : ranks.global_ranks()) {
    if (groups_of_rank_[rank].size() == kMaxGroupsPerRank) {
      return Error(absl::StatusCode::kResourceExhausted, "rank %d is in %d groups already", rank,
                   kMaxGroupsPerRank);
    }
  }
  return absl::OkStatus();
}

void World::AddGroup(const std::string& name, GroupRanks ranks) {
  const auto [entry, added] = groups_.try_emplace(name, std::move(ranks));
  if (!added) return;
  Group& group = entry->second;
  for (int group_rank = 0; group_rank < group.ranks().size(); ++group_rank) {
    const int rank = group.ranks().global_ranks()[group_rank];
    groups_of_rank_[rank].push_back(entry);
    if (members_[rank] == nullptr) group.Depart(group_rank);
  }
}

absl::Status World::CreateGroup(int rank, const v1::CreateGroup& request, const Answer& answer) {
  using google::protobuf::util::MessageDifferencer;
  const auto existing = groups_.find(request.name());
  // All but the first of a group's members skip this, and so cost nothing in the group's size.
  if (existing == groups_.end() || !existing->second.ranks().Contains(rank) ||
      !MessageDifferencer::Equals(existing->second.compressed_ranks(), request.ranks())) {
    MUSTER_ASSIGN_OR_RETURN(std::vector<int> list, ExpandRanks(request.ranks(), members_.size()));
    MUSTER_ASSIGN_OR_RETURN(GroupRanks ranks, GroupRanks::Create(std::move(list)));
    MUSTER_RETURN_IF_ERROR(CheckCreator(rank, request.name(), ranks));
    MUSTER_RETURN_IF_ERROR(CheckGroup(request.name(), ranks));
    AddGroup(request.name(), std::move(ranks));
  }
  answer.Send();
  return absl::OkStatus();
}

absl::Status World::DestroyGroup(int rank, const v1::DestroyGroup& request, const Answer& answer) {
  MUSTER_RETURN_IF_ERROR(CheckDestroyable(request.name()));
  MUSTER_ASSIGN_OR_RETURN(const Seat seat, FindSeat(request.name(), rank));
  seat.group->Release(seat.rank, answer);
  EraseIfReleased(groups_.find(request.name()));
  return absl::OkStatus();
}

void World::EraseIfReleased(Groups::iterator group) {
  if (!group->second.released()) return;
  for (const int rank : group->second.ranks().global_ranks()) {
    std::erase(groups_of_rank_[rank], group);
  }
  groups_.erase(group);
}

absl::Status World::Exchange(int rank, const v1::Exchange& request, const Answer& answer) {
  MUSTER_ASSIGN_OR_RETURN(const Seat seat, FindSeat(request.group(), rank));
  return seat.group->Exchange(seat.rank, request, answer);
}

absl::Status World::Barrier(int rank, const v1::Barrier& request, const Answer& answer) {
  MUSTER_ASSIGN_OR_RETURN(const Seat seat, FindSeat(request.group(), rank));
  return seat.group->Barrier(seat.rank, request.number(), answer);
}

void World::Depart(Member& member) {
  const int rank = member.epoch->rank();
  member.world = nullptr;
  members_[rank] = nullptr;
  --present_;
  for (const Groups::iterator group : std::exchange(groups_of_rank_[rank], {})) {
    group->second.Depart(*group->second.ranks().GroupRank(rank));
    EraseIfReleased(group);
  }
}

void World::End(const absl::Status& cause) {
  v1::EpochEnd end;
  end.set_epoch(epoch_);
  if (!cause.ok()) *end.mutable_cause() = ToProto(cause);
  for (Member* member : members_) {
    if (member == nullptr) continue;
    member->world = nullptr;
    member->task.reset();
    member->epoch_end = end;
    member->SendEpochEnd();
  }
}

v1::ClusterStatus::World World::Describe() const {
  v1::ClusterStatus::World world;
  world.set_name(name_);
  world.set_epoch(epoch_);
  world.set_size(static_cast<int>(members_.size()));
  if (mesh_) world.set_mesh(FormatMeshShape(mesh_->shape()));
  for (const Member* member : members_) {
    *world.add_members() = member != nullptr ? member->process() : v1::Process();
  }
  for (const auto& [name, group] : groups_) {
    v1::ClusterStatus::Group& entry = *world.add_groups();
    entry.set_name(name);
    *entry.mutable_ranks() = group.compressed_ranks();
  }
  return world;
}

}  // namespace muster::coordinator
