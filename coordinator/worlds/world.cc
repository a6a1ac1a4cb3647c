#include "coordinator/worlds/world.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "common/status.h"
#include "coordinator/members/topology.h"
#include "proto/errors.h"
#include "proto/groups.h"
#include "proto/state.pb.h"

namespace muster::coordinator {

World::World(Journal& journal, std::string name, uint64_t epoch, int size)
    : journal_(journal),
      name_(std::move(name)),
      epoch_(epoch),
      members_(size),
      groups_of_rank_(size),
      store_(journal, epoch) {}

void World::Begin(std::vector<Member*> members, const v1::Job* job) {
  members_ = AssignRanks(std::move(members));
  present_ = static_cast<int>(members_.size());
  AddGroup(kWorldGroup, AllRanks(present_));

  std::unordered_map<std::string_view, int> members_on_host;
  for (int rank = 0; rank < present_; ++rank) {
    Member& member = *members_[rank];
    member.world = this;
    member.busy = true;
    member.epoch_end.reset();
    member.activity.Clear();
    member.barrier = {};
    v1::EpochStart& start = member.epoch.emplace();
    start.set_world(name_);
    start.set_epoch(epoch_);
    start.set_rank(rank);
    start.set_size(present_);
    start.set_local_rank(members_on_host[member.process().host()]++);
    if (job == nullptr) continue;
    *start.mutable_job() = job->spec();
    start.set_stored_rounds(job->stored_rounds());
    *start.mutable_progress() = job->progress();
  }
  for (Member* member : members_) {
    member->epoch->set_local_size(members_on_host[member->process().host()]);
    member->Save();
    member->SendEpochStart();
  }
}

bool World::RestoreMember(Member& member) {
  const size_t rank = member.epoch->rank();
  if (member.epoch->epoch() != epoch_ || rank >= members_.size() || members_[rank] != nullptr) {
    return false;
  }
  members_[rank] = &member;
  member.world = this;
  ++present_;
  return true;
}

bool World::RestoreGroup(const std::string& name, const std::string& record) {
  state::Group group;
  if (!group.ParseFromString(record)) return false;
  absl::StatusOr<GroupRanks> ranks =
      GroupRanks::Create(ExpandRanks(group.ranks(), members_.size()).value_or(std::vector<int>()));
  if (!ranks.ok()) return false;
  EnterGroup(name, *std::move(ranks), group.barriers_passed());
  return true;
}

Member* World::FindCutOff() const {
  const auto found = std::ranges::find_if(
      members_, [](const Member* member) { return member != nullptr && member->stream_broke; });
  return found == members_.end() ? nullptr : *found;
}

const Group* World::group(const std::string& name) const {
  const auto found = groups_.find(name);
  return found == groups_.end() ? nullptr : &found->second;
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
  if (!groups_.contains(name)) SaveGroup(name, EnterGroup(name, std::move(ranks), 0));
}

const Group& World::EnterGroup(const std::string& name, GroupRanks ranks,
                               uint64_t barriers_passed) {
  const auto entry = groups_.try_emplace(name, Group(std::move(ranks), barriers_passed)).first;
  Group& group = entry->second;
  for (int group_rank = 0; group_rank < group.ranks().size(); ++group_rank) {
    const int rank = group.ranks().global_ranks()[group_rank];
    groups_of_rank_[rank].push_back(entry);
    if (members_[rank] == nullptr) group.Depart(group_rank);
  }
  return group;
}

void World::SaveGroup(const std::string& name, const Group& group) {
  state::Group record;
  *record.mutable_ranks() = group.compressed_ranks();
  record.set_barriers_passed(group.barriers_passed());
  journal_.Put(Kind::kGroup, epoch_, name, record.SerializeAsString());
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
  journal_.Erase(Kind::kGroup, epoch_, group->first);
  groups_.erase(group);
}

absl::Status World::Exchange(int rank, const v1::Exchange& request, const Answer& answer) {
  MUSTER_ASSIGN_OR_RETURN(const Seat seat, FindSeat(request.group(), rank));
  return seat.group->Exchange(seat.rank, request, answer);
}

absl::Status World::Barrier(int rank, const v1::Barrier& request, const Answer& answer,
                            Instant now) {
  MUSTER_ASSIGN_OR_RETURN(const Seat seat, FindSeat(request.group(), rank));
  const uint64_t passed = seat.group->barriers_passed();
  MUSTER_RETURN_IF_ERROR(seat.group->Barrier(seat.rank, request.number(), answer));
  if (seat.group->barriers_passed() > passed) SaveGroup(request.group(), *seat.group);
  members_[rank]->barrier = {request.group(), request.number(), now};
  return absl::OkStatus();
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
    member->Save();
    member->SendEpochEnd();
  }
  for (const Kind kind : {Kind::kGroup, Kind::kValue, Kind::kReservation}) {
    journal_.Erase(kind, epoch_);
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
