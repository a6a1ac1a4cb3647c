// Between the protocol's messages and plain values.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"

namespace muster {
namespace v1 {
class Error;
class Job;
class Process;
class RankList;
}  // namespace v1

// The group that holds every rank.
inline constexpr char kWorldGroup[] = "world";
inline constexpr int kMaxWorldSize = 1 << 20;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxRequestBytes = 4 << 20;
// Stands for any longer wait, which would overflow the clock.
inline constexpr std::chrono::seconds kForever = std::chrono::years(100);

// The message is made printable and cut to a length that gRPC's trailers can carry.
v1::Error ToProto(const absl::Status& status);
absl::Status FromProto(const v1::Error& error);
// Whether a job's error lies in its data or parameters, and not in a worker or the network.
bool IsInputError(const absl::Status& error);
// Whether an error may be only the echo of a fault in another rank.
bool BlamesPeer(const absl::Status& error);

// 0 to world_size - 1, for a positive size.
GroupRanks AllRanks(int world_size);
// Equal lists give equal messages.
v1::RankList CompressRanks(std::span<const int> ranks);
// Refuses ranks outside a world of `world_size`, and more ranks than it has.
absl::StatusOr<std::vector<int>> ExpandRanks(const v1::RankList& list, int world_size);
// Such as "[0, 1, 8..30 by 2]".
std::string FormatRanks(const v1::RankList& list);

// The rules for groups that members and the coordinator both apply.
absl::Status CheckCreator(int rank, const std::string& group, const GroupRanks& ranks);
absl::Status CheckDestroyable(const std::string& group);
absl::Status GroupConflict(const std::string& group, const GroupRanks& has,
                           const GroupRanks& asked);

// "cpu" or "cuda:N".
std::string DeviceName(const v1::Process& process);
// Such as "running".
std::string StateName(const v1::Job& job);
bool IsFinished(const v1::Job& job);

}  // namespace muster
