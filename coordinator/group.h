#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"
#include "proto/member.pb.h"

namespace muster::coordinator {

// Answers one request, now or later.
using Answer = std::function<void(const absl::StatusOr<std::span<const std::string>>& values)>;

// Some of a world's ranks, and the values that they exchange to open a communicator.
class Group {
 public:
  explicit Group(GroupRanks ranks);

  const GroupRanks& ranks() const { return ranks_; }
  const v1::RankList& compressed_ranks() const { return compressed_ranks_; }

  // Takes the part of world rank `rank` in a step. Unless it returns an error, `answer` is called
  // when the step is complete or called off.
  absl::Status Exchange(int rank, const v1::Exchange& request, Answer answer);

  // Calls off every step that is not complete, now and from now on.
  void Close(const absl::Status& reason);

 private:
  struct Step {
    v1::Exchange::Kind kind;
    std::vector<std::string> values;  // By group rank, for the ranks that give one.
    std::vector<bool> given;
    int missing;
    std::unordered_map<int, Answer> waiting;  // By group rank.
  };

  absl::StatusOr<Step*> FindStep(const v1::Exchange& request);
  void FailWaiting(const absl::Status& reason);

  GroupRanks ranks_;
  v1::RankList compressed_ranks_;
  absl::Status closed_;
  // Only the latest attempt is kept, so a spent NCCL id is never handed out again.
  uint32_t attempt_ = 0;
  std::map<uint32_t, Step> steps_;
};

}  // namespace muster::coordinator
