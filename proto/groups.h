// Lists of ranks in messages, and the rules for groups.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"

namespace muster {
namespace v1 {
class RankList;
}  // namespace v1

// The group that holds every rank.
inline constexpr char kWorldGroup[] = "world";

// 0 to world_size - 1, for a positive size.
GroupRanks AllRanks(int world_size);
// Equal lists give equal messages.
v1::RankList CompressRanks(std::span<const int> ranks);
// Refuses ranks outside a world of `world_size`, and more ranks than it has.
absl::StatusOr<std::vector<int>> ExpandRanks(const v1::RankList& list, int world_size);
// Such as "[0, 1, 8..30 by 2]".
std::string FormatRanks(const v1::RankList& list);

// Members and the coordinator both apply these.
absl::Status CheckCreator(int rank, const std::string& group, const GroupRanks& ranks);
absl::Status CheckDestroyable(const std::string& group);
absl::Status GroupConflict(const std::string& group, const GroupRanks& has,
                           const GroupRanks& asked);

}  // namespace muster
