// A rank's side of a world.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"
#include "worker/comm/communicator.h"
#include "worker/comm/rendezvous.h"
#include "worker/member/member_options.h"

namespace muster {

class Epoch;
class Session;

// A named list of a world's ranks, which includes this one.
struct Group {
  std::string name;
  GroupRanks ranks;
};

struct JoinOptions {
  std::string world;
  int size = 1;
  std::optional<int> rank;  // By default, ranks follow the topology.
};

// One epoch of a world. When the epoch fails, as when a member is lost, every call and every
// communicator returns the cause. Use it from one thread; status() is safe from any.
class World {
 public:
  // Waits until `join.size` members have joined. Destroying the world leaves it.
  static absl::StatusOr<std::unique_ptr<World>> Join(const JoinOptions& join,
                                                     const MemberOptions& options);

  // For an epoch that `session` has yielded.
  World(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  const std::string& name() const;
  int rank() const;
  int size() const;
  // Among the members on this host.
  int local_rank() const;
  int local_size() const;

  // OK until the epoch fails. Cheap enough to poll.
  absl::Status status() const;

  // The group of all ranks.
  const Group& everyone() const { return everyone_; }
  // Called by the group's members alone, and waits for none of them. A name keeps its ranks.
  absl::StatusOr<Group> CreateGroup(std::string name, std::vector<int> ranks);

  // The first call for these ranks and this memory opens the communicator, and all of the group's
  // members make it in the same order. It lasts as long as the world.
  absl::StatusOr<Communicator*> GetCommunicator(const Group& group, Memory memory);

  // Starts a new attempt, which calls off the group's earlier ones. All of its members call it in
  // the same order. The result must not outlive the world.
  absl::StatusOr<std::unique_ptr<Rendezvous>> NewRendezvous(const Group& group);

 private:
  std::shared_ptr<Session> session_;
  std::shared_ptr<Epoch> epoch_;
  Group everyone_;
  std::map<std::string, uint32_t> attempts_;  // By group.
  std::map<std::pair<Memory, std::vector<int>>, Communicator*> by_ranks_;
  std::vector<std::unique_ptr<Communicator>> communicators_;  // In the order of opening.
};

}  // namespace muster
