#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"
#include "coordinator/worlds/roll_call.h"
#include "proto/member.pb.h"

namespace muster::coordinator {

// Some of a world's ranks, their barriers, and the values that they exchange to open a
// communicator. The calls take a group rank. Unless one returns an error, it answers now or later.
class Group {
 public:
  Group(GroupRanks ranks, uint64_t barriers_passed);

  const GroupRanks& ranks() const { return ranks_; }
  const v1::RankList& compressed_ranks() const { return compressed_ranks_; }
  uint64_t barriers_passed() const { return barriers_passed_; }

  absl::Status Exchange(int rank, const v1::Exchange& request, const Answer& answer);
  absl::Status Barrier(int rank, uint64_t number, const Answer& answer);

  // The rank is done with the group. It is answered once all are, and then the group is released.
  void Release(int rank, const Answer& answer);
  bool released() const { return releases_.complete(); }
  // The rank has left the world. That releases its part, and calls off every step and barrier that
  // is not complete, now and from now on.
  void Depart(int rank);

 private:
  struct Step {
    v1::Exchange::Kind kind;
    std::vector<std::string> values;  // By group rank, for the ranks that give one.
    RollCall givers;
  };

  absl::StatusOr<Step*> FindStep(const v1::Exchange& request);
  void FailSteps(const absl::Status& reason);
  void MarkReleased(int rank);

  GroupRanks ranks_;
  v1::RankList compressed_ranks_;
  absl::Status closed_;
  // Only the latest attempt is kept, so a spent NCCL id is never handed out again.
  uint32_t attempt_ = 0;
  std::map<uint32_t, Step> steps_;
  uint64_t barriers_passed_;
  RollCall barrier_;
  RollCall releases_;
};

}  // namespace muster::coordinator
