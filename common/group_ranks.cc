#include "common/group_ranks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/status.h"

namespace muster {

GroupRanks::GroupRanks(std::vector<int> global_ranks)
    : global_ranks_(std::move(global_ranks)), sorted_(global_ranks_.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [this](int i) { return global_ranks_[i]; });
}

absl::StatusOr<GroupRanks> GroupRanks::Create(std::vector<int> global_ranks) {
  if (global_ranks.empty()) return InvalidArgument("the list of ranks is empty");
  GroupRanks group(std::move(global_ranks));
  const auto global = [&group](int i) { return group.global_ranks_[i]; };
  if (const int least = global(group.sorted_.front()); least < 0) {
    return InvalidArgument("rank %d is negative", least);
  }
  const auto repeated = std::ranges::adjacent_find(group.sorted_, {}, global);
  if (repeated != group.sorted_.end()) {
    return InvalidArgument("rank %d is listed twice", global(*repeated));
  }
  return group;
}

absl::StatusOr<GroupRanks> GroupRanks::Create(std::vector<int> global_ranks, int world_size) {
  for (const int rank : global_ranks) {
    if (rank >= world_size) {
      return InvalidArgument("rank %d is outside a world of %d", rank, world_size);
    }
  }
  return Create(std::move(global_ranks));
}

bool GroupRanks::Contains(int global_rank) const { return GroupRank(global_rank).ok(); }

absl::StatusOr<int> GroupRanks::GroupRank(int global_rank) const {
  const auto found = std::ranges::lower_bound(sorted_, global_rank, {},
                                              [this](int i) { return global_ranks_[i]; });
  if (found == sorted_.end() || global_ranks_[*found] != global_rank) {
    return Error(absl::StatusCode::kNotFound, "rank %d is not in the group", global_rank);
  }
  return *found;
}

absl::StatusOr<int> GroupRanks::GlobalRank(int group_rank) const {
  if (group_rank < 0 || group_rank >= size()) {
    return Error(absl::StatusCode::kOutOfRange, "group rank %d is outside a group of %d",
                 group_rank, size());
  }
  return global_ranks_[group_rank];
}

}  // namespace muster
