// A rank's side of a world.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/device_matrix.h"
#include "worker/member/group.h"
#include "worker/member/join_options.h"
#include "worker/member/mesh.h"
#include "worker/member/store.h"

namespace muster {

class Epoch;
class Session;
class WorldState;

// This process's place among some processes. If one of them is lost, every call that involves the
// others fails, and status() names it. Destroying the world closes its groups and leaves it.
//
// Use a world, its meshes and its groups from one thread at a time. status() and the store are safe
// from any, except during Rejoin.
class World {
 public:
  // Waits until all members have joined. With no coordinator, returns a world of one.
  static absl::StatusOr<World> Join(const JoinOptions& options = {});

  // For an epoch that `session` has yielded.
  World(std::shared_ptr<Session> session, std::shared_ptr<Epoch> epoch);
  World(World&&) = default;
  World& operator=(World&&) = default;

  // Waits for the world's next epoch, in which this process may have another rank among other
  // members. It ends the present one for everybody, if a loss or an arrival has not. Groups, meshes
  // and the store start afresh. After a timeout it can be called again. NOT_FOUND: this process was
  // itself given up for lost, and has to Join anew.
  absl::Status Rejoin();

  const std::string& name() const;
  // Rises with each Rejoin, and is the same on all members.
  uint64_t epoch() const;
  int rank() const;
  int size() const;
  // Among the members on this host.
  int local_rank() const;
  int local_size() const;
  bool is_main_process() const { return rank() == 0; }
  // Whether there is no coordinator.
  bool is_standalone() const;
  // The GPU whose memory this rank's collectives take.
  int cuda_device() const;

  // OK until the epoch ends, as when a member is lost. Cheap enough to poll.
  absl::Status status() const;

  // The group "world", of all ranks.
  Group everyone() const;
  // Called by the group's members alone, and waits for none of them. Creating a group again gives
  // the same one, or ALREADY_EXISTS if the ranks differ.
  absl::StatusOr<Group> CreateGroup(const std::string& name, std::vector<int> ranks);
  // NOT_FOUND unless this rank has created it.
  absl::StatusOr<Group> FindGroup(const std::string& name) const;
  // Called by all of the group's members, and waits for them. The name is then free.
  absl::Status DestroyGroup(const std::string& name);

  // Lays all ranks out in a shape such as "2x4" or "dp=-1,tp=4". Involves no other rank.
  absl::StatusOr<Mesh> CreateMesh(const std::string& name, std::string_view shape);
  // For any of the world's ranks, this one among them.
  absl::StatusOr<Mesh> CreateMesh(const std::string& name, DeviceMatrix matrix);

  Store store() const { return Store(state_); }

 private:
  std::shared_ptr<WorldState> state_;  // The only lasting owner.
};

}  // namespace muster
