// What the library's handles refer to.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"
#include "worker/member/group.h"
#include "worker/member/session.h"

namespace muster {

class WorldState;

struct GroupState {
  std::shared_ptr<Communicator>& communicator(Memory memory) {
    return communicators[static_cast<int>(memory)];
  }

  std::string name;
  GroupRanks ranks;
  int rank;
  WorldState* world;  // Null once the group is destroyed.
  uint32_t attempts = 0;
  uint64_t barriers_passed = 0;
  std::array<std::shared_ptr<Communicator>, 2> communicators;  // Each is null until it is used.
};

// One member's groups and communicators in one epoch.
class WorldState {
 public:
  WorldState(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch);
  WorldState(const WorldState&) = delete;
  WorldState& operator=(const WorldState&) = delete;
  ~WorldState();

  Session& session() const { return *session_; }
  const std::shared_ptr<Session>& shared_session() const { return session_; }
  Epoch& epoch() const { return *epoch_; }
  int cuda_device() const;

  // By default, within the member's timeout. Thread-safe.
  absl::StatusOr<std::vector<std::string>> Call(v1::Request request,
                                                std::optional<absl::Duration> timeout = {}) const;

  absl::StatusOr<Group> CreateGroup(const std::string& name, std::vector<int> ranks);
  absl::StatusOr<Group> FindGroup(const std::string& name) const;
  absl::Status DestroyGroup(const std::string& name);

  // Opens one, unless a group with the same ranks has.
  absl::StatusOr<std::shared_ptr<Communicator>> OpenCommunicator(const Group& group, Memory memory);

 private:
  Group AddGroup(const std::string& name, GroupRanks ranks);

  std::shared_ptr<Session> session_;
  std::shared_ptr<Epoch> epoch_;

  std::map<std::string, std::shared_ptr<GroupState>> groups_;
  std::vector<std::shared_ptr<Communicator>> communicators_;  // In the order of opening.
};

// The state behind a handle that may have outlived it.
absl::StatusOr<std::shared_ptr<WorldState>> Reach(const std::weak_ptr<WorldState>& world);

}  // namespace muster
