#pragma once

#include <vector>

#include <absl/status/statusor.h>

namespace muster {

// The members of a group. A member's group rank is its position in the list as given; its global
// rank is the value there.
class GroupRanks {
 public:
  // Refuses an empty list, and negative or repeated ranks.
  static absl::StatusOr<GroupRanks> Create(std::vector<int> global_ranks);
  // The same, and refuses ranks outside a world of `world_size`.
  static absl::StatusOr<GroupRanks> Create(std::vector<int> global_ranks, int world_size);

  int size() const { return static_cast<int>(global_ranks_.size()); }
  const std::vector<int>& global_ranks() const { return global_ranks_; }

  bool Contains(int global_rank) const;
  // NOT_FOUND for a rank that is not a member.
  absl::StatusOr<int> GroupRank(int global_rank) const;
  // OUT_OF_RANGE unless 0 <= group_rank < size().
  absl::StatusOr<int> GlobalRank(int group_rank) const;

  bool operator==(const GroupRanks& other) const { return global_ranks_ == other.global_ranks_; }

 private:
  explicit GroupRanks(std::vector<int> global_ranks);

  std::vector<int> global_ranks_;
  // Group ranks, in the order of their global ranks.
  std::vector<int> sorted_;
};

}  // namespace muster
