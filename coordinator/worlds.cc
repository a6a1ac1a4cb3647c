#include "coordinator/worlds.h"

#include <utility>

#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {

World& Worlds::Start(const std::string& name, const std::vector<Member*>& members,
                     const v1::JobSpec* job) {
  return running_.try_emplace(name, name, ++last_epoch_, members, job).first->second;
}

void Worlds::End(World& world, const absl::Status& cause) {
  world.End(cause);
  running_.erase(running_.find(world.name()));
}

World* Worlds::Find(const std::string& name) {
  const auto found = running_.find(name);
  return found == running_.end() ? nullptr : &found->second;
}

bool Worlds::IsTaken(const std::string& name) const {
  return running_.contains(name) || gathering_.contains(name);
}

absl::Status Worlds::CheckJoin(const Member& member) const {
  const v1::Registration::Join& join = member.registration.join();
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", join.world()));
  if (join.size() < 1 || join.size() > kMaxWorldSize) {
    return InvalidArgument("a world has 1 to %d members, not %d", kMaxWorldSize, join.size());
  }
  if (join.rank() < 0 || join.rank() >= join.size()) {
    return InvalidArgument("rank %d is outside a world of %d", join.rank(), join.size());
  }
  if (running_.contains(join.world())) {
    return Error(absl::StatusCode::kAlreadyExists, "world '%s' has already started", join.world());
  }

  const auto found = gathering_.find(join.world());
  if (found == gathering_.end()) return absl::OkStatus();
  const v1::Registration& terms = found->second.terms();
  if (join.size() != terms.join().size()) {
    return InvalidArgument("world '%s' has size %d, not %d", join.world(), terms.join().size(),
                           join.size());
  }
  if (member.process().device() != terms.process().device()) {
    return InvalidArgument("world '%s' cannot mix GPU and CPU members", join.world());
  }
  if (join.has_rank() && found->second.ranks_asked_for.contains(join.rank())) {
    return Error(absl::StatusCode::kAlreadyExists, "rank %d of world '%s' is taken", join.rank(),
                 join.world());
  }
  return absl::OkStatus();
}

void Worlds::Join(Member& member) {
  const v1::Registration::Join& join = member.registration.join();
  Gathering& gathering = gathering_[join.world()];
  gathering.members.insert(&member);
  if (join.has_rank()) gathering.ranks_asked_for.insert(join.rank());
  if (std::ssize(gathering.members) < join.size()) return;
  Start(join.world(), {gathering.members.begin(), gathering.members.end()}, nullptr);
  gathering_.erase(join.world());
}

void Worlds::Leave(Member& member) {
  if (World* world = member.world) {
    world->Depart(member);
    if (world->deserted()) End(*world, absl::OkStatus());
    return;
  }
  const v1::Registration::Join& join = member.registration.join();
  const auto found = gathering_.find(join.world());
  if (found == gathering_.end() || found->second.members.erase(&member) == 0) return;
  if (join.has_rank()) found->second.ranks_asked_for.erase(join.rank());
  if (found->second.members.empty()) gathering_.erase(found);
}

void Worlds::ExpireWaits(Instant now) {
  for (auto& [name, world] : running_) world.store().ExpireWaits(now);
}

void Worlds::Describe(v1::ClusterStatus& status) const {
  for (const auto& [name, world] : running_) *status.add_worlds() = world.Describe();
  for (const auto& [name, gathering] : gathering_) {
    v1::ClusterStatus::World& world = *status.add_worlds();
    world.set_name(name);
    world.set_size(gathering.terms().join().size());
    for (const Member* member : gathering.members) *world.add_members() = member->process();
  }
}

}  // namespace muster::coordinator
