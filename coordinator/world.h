#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "coordinator/group.h"
#include "coordinator/member.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

// One epoch of a world: its ranks and their groups.
class World {
 public:
  // Assigns ranks and tells each member its own. `job` is null unless they are workers.
  World(std::string name, uint64_t epoch, std::vector<Member*> members, const v1::JobSpec* job);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  const std::string& name() const { return name_; }
  uint64_t epoch() const { return epoch_; }
  // By rank. Null for a member that has left.
  const std::vector<Member*>& members() const { return members_; }
  bool deserted() const { return present_ == 0; }

  absl::Status CreateGroup(int rank, const v1::CreateGroup& request);
  absl::Status Exchange(int rank, const v1::Exchange& request, Answer answer);

  // Lets a member go without ending the epoch, for its peers may still be finishing.
  void Depart(Member& member);
  // Tells the members that the epoch is over, and lets go of them.
  void End(const absl::Status& cause);

  v1::ClusterStatus::World Describe() const;

 private:
  void AddGroup(const std::string& name, GroupRanks ranks);

  std::string name_;
  uint64_t epoch_;
  std::vector<Member*> members_;
  int present_;
  std::map<std::string, Group> groups_;
  std::vector<std::vector<Group*>> groups_of_rank_;
};

}  // namespace muster::coordinator
