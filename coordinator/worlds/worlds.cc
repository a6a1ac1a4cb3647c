#include "coordinator/worlds/worlds.h"

#include <algorithm>

#include "common/status.h"
#include "coordinator/worlds/stalls.h"
#include "proto/diagnosis.h"

namespace muster::coordinator {
namespace {

const std::string& WorldAskedFor(const Member& member) {
  return member.registration.join().world();
}

bool CanGrow(const World& world, const v1::Registration::Join& terms) {
  // A node leaves a running epoch only when its part is done, so it needs no replacement.
  const int taken = terms.is_node() ? std::ssize(world.members()) : world.present();
  return terms.min_size() > 0 && taken < terms.size();
}

// Whether a newcomer can be a member of one of the running world's later epochs.
absl::Status CheckRoom(const World& world, const Member& newcomer) {
  const Member& other = **std::ranges::find_if(world.members(), std::identity());
  const bool can_grow = CanGrow(world, other.registration.join());
  // A replacement often arrives before the loss is certain.
  if (!other.is_worker() && (can_grow || other.is_node() || world.FindCutOff() != nullptr)) {
    return CheckSameTerms(newcomer, other);
  }
  return Error(absl::StatusCode::kAlreadyExists, "world '%s' has already started", world.name());
}

}  // namespace

absl::Status Worlds::Restore(std::span<Member* const> members) {
  MUSTER_ASSIGN_OR_RETURN(const auto latest, journal_.GetAll(Kind::kLastEpoch));
  if (!latest.empty()) last_epoch_ = latest.front().owner;
  for (Member* member : members) {
    if (member->epoch && !member->epoch_end) {
      const v1::EpochStart& start = *member->epoch;
      World& world =
          running_.try_emplace(start.world(), journal_, start.world(), start.epoch(), start.size())
              .first->second;
      if (start.epoch() > last_epoch_ || !world.RestoreMember(*member)) {
        return journal_.Damaged(Kind::kMember);
      }
    } else if (!member->is_worker()) {
      Gathering& gathering = gathering_[WorldAskedFor(*member)];
      member->busy ? gathering.Await(*member) : gathering.Add(*member);
    }
  }
  return RestoreContents();
}

absl::Status Worlds::RestoreContents() {
  std::map<uint64_t, World*> by_epoch;
  for (auto& [name, world] : running_) by_epoch[world.epoch()] = &world;
  for (const Kind kind : {Kind::kGroup, Kind::kValue}) {
    MUSTER_ASSIGN_OR_RETURN(const auto records, journal_.GetAll(kind));
    for (const auto& [epoch, key, value] : records) {
      World* world = by_epoch[epoch];
      if (world == nullptr || !(kind == Kind::kGroup ? world->RestoreGroup(key, value)
                                                     : world->store().Restore(key, value).ok())) {
        return journal_.Damaged(kind);
      }
    }
  }
  return absl::OkStatus();
}

World& Worlds::Start(const std::string& name, const std::vector<Member*>& members,
                     const v1::Job* job) {
  journal_.Erase(Kind::kLastEpoch, last_epoch_);
  journal_.Put(Kind::kLastEpoch, ++last_epoch_, "", "");
  World& world =
      running_.try_emplace(name, journal_, name, last_epoch_, members.size()).first->second;
  world.Begin(members, job);
  return world;
}

void Worlds::End(World& world, const absl::Status& cause) {
  world.End(cause);
  for (Member* member : world.members()) {
    if (member != nullptr && !member->is_worker()) gathering_[world.name()].Await(*member);
  }
  running_.erase(running_.find(world.name()));
}

std::vector<Member*> Worlds::Conclude(World& world, const absl::Status& cause) {
  const auto waiting = gathering_.extract(world.name());
  world.End(cause);
  running_.erase(running_.find(world.name()));
  if (!waiting) return {};
  return {waiting.mapped().members().begin(), waiting.mapped().members().end()};
}

World* Worlds::Find(const std::string& name) {
  const auto found = running_.find(name);
  return found == running_.end() ? nullptr : &found->second;
}

bool Worlds::IsTaken(const std::string& name) const {
  return running_.contains(name) || gathering_.contains(name);
}

absl::Status Worlds::CheckJoin(const Member& member) const {
  MUSTER_RETURN_IF_ERROR(CheckTerms(member.registration.join()));
  if (const auto running = running_.find(WorldAskedFor(member)); running != running_.end()) {
    MUSTER_RETURN_IF_ERROR(CheckRoom(running->second, member));
  }
  const auto gathering = gathering_.find(WorldAskedFor(member));
  return gathering == gathering_.end() ? absl::OkStatus() : gathering->second.Check(member);
}

void Worlds::Join(Member& member) {
  gathering_[WorldAskedFor(member)].Add(member);
  MakeRoom(member);
  StartIfGathered(WorldAskedFor(member));
}

void Worlds::MakeRoom(const Member& member) {
  World* running = Find(WorldAskedFor(member));
  if (running != nullptr && CanGrow(*running, member.registration.join())) {
    End(*running, Error(absl::StatusCode::kUnavailable, "%s has arrived", member.Describe()));
  }
}

void Worlds::Leave(Member& member) {
  if (World* world = member.world) {
    world->Depart(member);
    if (world->present() == 0) End(*world, absl::OkStatus());
  }
  const auto gathering = gathering_.find(WorldAskedFor(member));
  if (gathering == gathering_.end()) return;
  gathering->second.Remove(member);
  StartIfGathered(WorldAskedFor(member));
}

void Worlds::StartIfGathered(const std::string& name) {
  const auto entry = gathering_.find(name);
  Gathering& gathering = entry->second;
  if (!running_.contains(name)) {
    const std::vector<Member*> members = gathering.TakeIfGathered(clock_());
    if (!members.empty()) Start(name, members, nullptr);
  }
  if (gathering.empty()) gathering_.erase(entry);
}

void Worlds::Tick() {
  const Instant now = clock_();
  for (auto& [name, world] : running_) world.store().ExpireWaits(now);
  for (auto next = gathering_.begin(); next != gathering_.end();) StartIfGathered((next++)->first);
}

std::vector<std::string> Worlds::InquiriesOver() {
  std::vector<std::string> names;
  for (auto& [name, world] : running_) {
    if (world.inquiry() && world.inquiry()->end <= clock_()) names.push_back(name);
  }
  return names;
}

bool Worlds::HasSpares(const std::string& name) const {
  const auto gathering = gathering_.find(name);
  return running_.contains(name) && gathering != gathering_.end() &&
         !gathering->second.members().empty() && gathering->second.terms().is_node();
}

void Worlds::Describe(v1::ClusterStatus& status) const {
  const Instant now = clock_();
  for (const auto& [name, world] : running_) {
    v1::ClusterStatus::World& entry = *status.add_worlds() = world.Describe();
    for (Stall& stall : FindStalls(world, now)) *entry.add_stalls() = std::move(stall);
    if (!HasSpares(name)) continue;
    for (const Member* spare : gathering_.at(name).members()) {
      if (!spare->stream_broke) *entry.add_spares() = spare->process();
    }
  }
  for (const auto& [name, gathering] : gathering_) {
    if (gathering.members().empty() || HasSpares(name)) continue;
    v1::ClusterStatus::World& world = *status.add_worlds();
    world.set_name(name);
    world.set_size(gathering.terms().size());
    for (const Member* member : gathering.members()) *world.add_members() = member->process();
    Stall stall = DescribeJoin(gathering, now);
    if (stall.seconds() >= ToSeconds(kShortestStall)) *world.add_stalls() = std::move(stall);
  }
}

std::vector<std::string> Worlds::Diagnose(const Member& member) const {
  if (member.world != nullptr) {
    const std::optional<Stall> stall = FindStallOf(member, clock_());
    if (stall) return ToValues({.description = stall->description()});
  } else if (!member.busy && !member.is_worker()) {
    const std::string& name = WorldAskedFor(member);
    if (HasSpares(name)) {
      return ToValues(
          {.description = absl::StrFormat("world '%s' is full", name), .is_spare = true});
    }
    return ToValues({.description = DescribeJoin(gathering_.at(name), clock_()).description()});
  }
  return {};
}

}  // namespace muster::coordinator
