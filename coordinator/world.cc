#include "coordinator/world.h"

#include <string_view>
#include <unordered_map>
#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "common/status.h"
#include "coordinator/topology.h"
#include "proto/convert.h"

namespace muster::coordinator {
namespace {

absl::Status HasLeft(int rank) {
  return Error(absl::StatusCode::kUnavailable, "rank %d has left the world", rank);
}

}  // namespace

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

absl::Status World::CreateGroup(int rank, const v1::CreateGroup& request) {
  using google::protobuf::util::MessageDifferencer;
  MUSTER_RETURN_IF_ERROR(CheckName("the group name", request.name()));
  const auto existing = groups_.find(request.name());
  // All but the first of a group's members come this way, at no cost in the group's size.
  if (existing != groups_.end() && existing->second.ranks().Contains(rank) &&
      MessageDifferencer::Equals(existing->second.compressed_ranks(), request.ranks())) {
    return absl::OkStatus();
  }

  MUSTER_ASSIGN_OR_RETURN(std::vector<int> list, ExpandRanks(request.ranks(), members_.size()));
  MUSTER_ASSIGN_OR_RETURN(GroupRanks ranks, GroupRanks::Create(std::move(list)));
  if (!ranks.Contains(rank)) {
    return InvalidArgument("rank %d cannot create group '%s': it is not among %s", rank,
                           request.name(), FormatRanks(request.ranks()));
  }
  if (existing == groups_.end()) {
    AddGroup(request.name(), std::move(ranks));
  } else if (existing->second.ranks() != ranks) {
    return Error(absl::StatusCode::kAlreadyExists,
                 "group '%s' has ranks %s, but rank %d asked for %s", request.name(),
                 FormatRanks(existing->second.compressed_ranks()), rank,
                 FormatRanks(request.ranks()));
  }
  return absl::OkStatus();
}

void World::AddGroup(const std::string& name, GroupRanks ranks) {
  Group& group = groups_.emplace(name, Group(std::move(ranks))).first->second;
  for (const int rank : group.ranks().global_ranks()) {
    groups_of_rank_[rank].push_back(&group);
    if (members_[rank] == nullptr) group.Close(HasLeft(rank));
  }
}

absl::Status World::Exchange(int rank, const v1::Exchange& request, Answer answer) {
  const auto group = groups_.find(request.group());
  if (group == groups_.end()) {
    return Error(absl::StatusCode::kNotFound, "there is no group '%s'", request.group());
  }
  return group->second.Exchange(rank, request, std::move(answer));
}

void World::Depart(Member& member) {
  const int rank = member.epoch->rank();
  member.world = nullptr;
  members_[rank] = nullptr;
  --present_;
  for (Group* group : groups_of_rank_[rank]) group->Close(HasLeft(rank));
}

void World::End(const absl::Status& cause) {
  v1::EpochEnd end;
  end.set_epoch(epoch_);
  if (!cause.ok()) *end.mutable_cause() = ToProto(cause);
  for (Member* member : members_) {
    if (member == nullptr) continue;
    member->world = nullptr;
    member->epoch_end = end;
    member->SendEpochEnd();
  }
}

v1::ClusterStatus::World World::Describe() const {
  v1::ClusterStatus::World world;
  world.set_name(name_);
  world.set_epoch(epoch_);
  world.set_size(static_cast<int>(members_.size()));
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
