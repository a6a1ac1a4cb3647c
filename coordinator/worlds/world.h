#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "common/device_matrix.h"
#include "coordinator/members/member.h"
#include "coordinator/worlds/group.h"
#include "coordinator/worlds/store.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

// One epoch of a world: its ranks, their groups and their key-value store.
class World {
 public:
  static constexpr size_t kMaxGroupsPerRank = 1024;

  // A member's complaint about a peer, which waits for the real cause to show.
  struct Inquiry {
    absl::Status complaint;
    Instant end;
  };

  // Follow it with Begin, or with the calls that restore it.
  World(Journal& journal, std::string name, uint64_t epoch, int size);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  // Assigns ranks and tells each member its own. `job` is null unless they are to run one.
  void Begin(std::vector<Member*> members, const v1::Job* job);
  // Members come first. False if the record does not fit the world.
  bool RestoreMember(Member& member);
  bool RestoreGroup(const std::string& name, const std::string& record);

  const std::string& name() const { return name_; }
  uint64_t epoch() const { return epoch_; }
  // By rank. Null for a member that has left.
  const std::vector<Member*>& members() const { return members_; }
  int present() const { return present_; }
  // The first member whose stream has broken, or null.
  Member* FindCutOff() const;
  std::optional<Inquiry>& inquiry() { return inquiry_; }

  // Only a world that a client has reserved has a mesh.
  const std::optional<DeviceMatrix>& mesh() const { return mesh_; }
  void set_mesh(DeviceMatrix mesh) { mesh_ = std::move(mesh); }
  Store& store() { return store_; }

  // Null if there is none.
  const Group* group(const std::string& name) const;
  absl::StatusOr<Group*> FindGroup(const std::string& name);
  // Whether the name is free, or already has these ranks.
  absl::Status CheckGroup(const std::string& name, const GroupRanks& ranks) const;
  // Follows CheckGroup.
  void AddGroup(const std::string& name, GroupRanks ranks);

  // A member's requests. Unless one returns an error, it is answered now or later.
  absl::Status CreateGroup(int rank, const v1::CreateGroup& request, const Answer& answer);
  absl::Status DestroyGroup(int rank, const v1::DestroyGroup& request, const Answer& answer);
  absl::Status Exchange(int rank, const v1::Exchange& request, const Answer& answer);
  absl::Status Barrier(int rank, const v1::Barrier& request, const Answer& answer, Instant now);

  // Lets a member go without ending the epoch, for its peers may still be finishing.
  void Depart(Member& member);
  // Tells the members that the epoch is over, and lets go of them.
  void End(const absl::Status& cause);

  v1::ClusterStatus::World Describe() const;

 private:
  using Groups = std::map<std::string, Group>;

  // A group, and a member's rank in it.
  struct Seat {
    Group* group;
    int rank;
  };

  absl::StatusOr<Seat> FindSeat(const std::string& group, int rank);
  const Group& EnterGroup(const std::string& name, GroupRanks ranks, uint64_t barriers_passed);
  void SaveGroup(const std::string& name, const Group& group);
  void EraseIfReleased(Groups::iterator group);

  Journal& journal_;
  std::string name_;
  uint64_t epoch_;
  std::vector<Member*> members_;
  int present_ = 0;
  std::optional<Inquiry> inquiry_;
  std::optional<DeviceMatrix> mesh_;
  Groups groups_;
  std::vector<std::vector<Groups::iterator>> groups_of_rank_;
  Store store_;
};

}  // namespace muster::coordinator
