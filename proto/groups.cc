#include "proto/groups.h"

#include <numeric>
#include <utility>

#include <absl/strings/str_join.h>

#include "common/status.h"
#include "proto/member.pb.h"

namespace muster {

GroupRanks AllRanks(int world_size) {
  std::vector<int> ranks(world_size);
  std::iota(ranks.begin(), ranks.end(), 0);
  return *GroupRanks::Create(std::move(ranks));
}

v1::RankList CompressRanks(std::span<const int> ranks) {
  v1::RankList list;
  while (!ranks.empty()) {
    const int step = ranks.size() > 1 ? ranks[1] - ranks[0] : 0;
    size_t count = 1;
    while (count < ranks.size() && ranks[count] - ranks[count - 1] == step) ++count;
    v1::RankList::Run& run = *list.add_runs();
    run.set_first(ranks.front());
    run.set_count(static_cast<int>(count));
    run.set_step(step);
    ranks = ranks.subspan(count);
  }
  return list;
}

absl::StatusOr<std::vector<int>> ExpandRanks(const v1::RankList& list, int world_size) {
  std::vector<int> ranks;
  for (const v1::RankList::Run& run : list.runs()) {
    for (int64_t i = 0; i < run.count(); ++i) {
      const int64_t rank = run.first() + i * run.step();
      if (rank < 0 || rank >= world_size) {
        return InvalidArgument("rank %d is outside a world of %d", rank, world_size);
      }
      if (std::ssize(ranks) == world_size) {
        return InvalidArgument("the list has more ranks than the world's %d", world_size);
      }
      ranks.push_back(static_cast<int>(rank));
    }
  }
  return ranks;
}

std::string FormatRanks(const v1::RankList& list) {
  constexpr int kLongestSpeltOut = 8;
  std::vector<std::string> parts;
  for (const v1::RankList::Run& run : list.runs()) {
    const auto rank = [&](int64_t i) { return std::to_string(run.first() + i * run.step()); };
    if (run.count() <= kLongestSpeltOut) {
      for (int i = 0; i < run.count(); ++i) parts.push_back(rank(i));
    } else {
      parts.push_back(rank(0) + ".." + rank(run.count() - 1));
      if (run.step() != 1) absl::StrAppendFormat(&parts.back(), " by %d", run.step());
    }
  }
  return absl::StrFormat("[%s]", absl::StrJoin(parts, ", "));
}

absl::Status CheckCreator(int rank, const std::string& group, const GroupRanks& ranks) {
  if (ranks.Contains(rank)) return absl::OkStatus();
  return InvalidArgument("rank %d cannot create group '%s': it is not among %s", rank, group,
                         FormatRanks(CompressRanks(ranks.global_ranks())));
}

absl::Status CheckDestroyable(const std::string& group) {
  if (group != kWorldGroup) return absl::OkStatus();
  return InvalidArgument("group '%s' lasts as long as its world", group);
}

absl::Status GroupConflict(const std::string& group, const GroupRanks& has,
                           const GroupRanks& asked) {
  return Error(absl::StatusCode::kAlreadyExists, "group '%s' has ranks %s, not %s", group,
               FormatRanks(CompressRanks(has.global_ranks())),
               FormatRanks(CompressRanks(asked.global_ranks())));
}

}  // namespace muster
