#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "coordinator/members/member.h"
#include "coordinator/worlds/gathering.h"
#include "coordinator/worlds/world.h"

namespace muster::coordinator {

// The worlds that are running, and those that members are still joining. No two share an epoch.
class Worlds {
 public:
  Worlds(Clock clock, Journal& journal) : clock_(std::move(clock)), journal_(journal) {}
  // Puts restored members back in their worlds, with those worlds' groups and keys. Call it first.
  absl::Status Restore(std::span<Member* const> members);

  // Starts a world of members that are in none. The name must be free.
  World& Start(const std::string& name, const std::vector<Member*>& members, const v1::Job* job);
  // Ends the epoch and destroys `world`.
  void End(World& world, const absl::Status& cause);
  // The same, for a world of nodes that is to have no further epoch. Returns its spares.
  std::vector<Member*> Conclude(World& world, const absl::Status& cause);

  // Null unless it is running.
  World* Find(const std::string& name);
  // Whether a world of that name is running or being joined.
  bool IsTaken(const std::string& name) const;

  // Whether the member may join the next epoch of the world that it registered for.
  absl::Status CheckJoin(const Member& member) const;
  // Follows CheckJoin. It may end the world's running epoch, and start the next.
  void Join(Member& member);
  // Ends a running epoch that has a place for a member that waits, so that all rejoin with it.
  void MakeRoom(const Member& member);
  // Takes a member out of the world that it is in or waiting for, if any.
  void Leave(Member& member);

  // Ends the waits for keys that have run out, and starts the worlds that have waited long enough.
  void Tick();
  // The names of the worlds whose inquiries have run out.
  std::vector<std::string> InquiriesOver();

  void Describe(v1::ClusterStatus& status) const;
  // The reply to the member's Diagnose request.
  std::vector<std::string> Diagnose(const Member& member) const;

 private:
  absl::Status RestoreContents();
  bool HasSpares(const std::string& name) const;
  // Also erases a gathering that has served its purpose.
  void StartIfGathered(const std::string& name);

  Clock clock_;
  Journal& journal_;
  std::map<std::string, World> running_;
  std::map<std::string, Gathering> gathering_;
  uint64_t last_epoch_ = 0;
};

}  // namespace muster::coordinator
