#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include <absl/status/status.h>

#include "coordinator/member.h"
#include "coordinator/world.h"

namespace muster::coordinator {

// The worlds that are running, and those that members are still joining. No two share an epoch.
class Worlds {
 public:
  // Starts a world of members that are in none. The name must be free.
  World& Start(const std::string& name, const std::vector<Member*>& members,
               const v1::JobSpec* job);
  // Ends the epoch and destroys `world`.
  void End(World& world, const absl::Status& cause);

  // Null unless it is running.
  World* Find(const std::string& name);
  // Whether a world of that name is running or being joined.
  bool IsTaken(const std::string& name) const;

  // Whether the member may join the world that it registered for.
  absl::Status CheckJoin(const Member& member) const;
  // Follows CheckJoin. The last member to join starts the world.
  void Join(Member& member);
  // Takes a member out of the world that it is in or waiting for, if any.
  void Leave(Member& member);

  // Ends the waits for keys that have run out.
  void ExpireWaits(Instant now);

  void Describe(v1::ClusterStatus& status) const;

 private:
  // Never empty.
  struct Gathering {
    const v1::Registration& terms() const { return (*members.begin())->registration; }

    std::unordered_set<Member*> members;
    std::unordered_set<int> ranks_asked_for;
  };

  std::map<std::string, World> running_;
  std::map<std::string, Gathering> gathering_;
  uint64_t last_epoch_ = 0;
};

}  // namespace muster::coordinator
