#pragma once

#include <unordered_set>
#include <vector>

#include <absl/status/status.h>

#include "common/clock.h"
#include "coordinator/members/member.h"

namespace muster::coordinator {

// Whether the terms of a join make sense by themselves, and agree with another member's.
absl::Status CheckTerms(const v1::Registration::Join& join);
absl::Status CheckSameTerms(const Member& member, const Member& other);

// The members that wait for a program's world to start its first or its next epoch. Only nodes can
// be more than the world has places.
class Gathering {
 public:
  // How long a world that is large enough, but not full, waits for one more member.
  static constexpr Duration kSettlingTime = std::chrono::seconds(1);

  const std::unordered_set<Member*>& members() const { return members_; }
  bool empty() const { return members_.empty() && awaited_.empty(); }
  // Needs a member.
  const v1::Registration::Join& terms() const { return (*members_.begin())->registration.join(); }

  // Whether there is a place for the member.
  absl::Status Check(const Member& member) const;
  void Add(Member& member);
  // Keeps a place for a member of the epoch before, which may yet rejoin.
  void Await(Member& member) { awaited_.insert(&member); }
  void Remove(Member& member);

  // Removes and returns the members of the next epoch. None if it cannot start yet.
  std::vector<Member*> TakeIfGathered(Instant now);

 private:
  std::vector<Member*> Choose(Instant now) const;
  std::vector<Member*> ChooseNodes(Instant now) const;
  // Whether a member of the epoch before may yet rejoin.
  bool AwaitsSurvivor() const;

  std::unordered_set<Member*> members_;
  std::unordered_set<Member*> awaited_;
  std::unordered_set<int> ranks_asked_for_;
  Instant last_arrival_;
};

}  // namespace muster::coordinator
