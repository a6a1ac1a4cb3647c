#include "worker/comm/call.h"

#include <algorithm>
#include <array>

#include "common/status.h"

namespace muster {
namespace {

// More than any memory holds, and small enough that no size computed from it overflows.
constexpr size_t kMaxElements = size_t{1} << 48;

constexpr auto kCollectiveNames = std::to_array<std::string_view>(
    {"all-reduce", "reduce", "reduce-scatter", "all-gather", "broadcast", "all-to-all", "send",
     "receive", "send/receive", "barrier"});
constexpr auto kTypeNames =
    std::to_array<std::string_view>({"int8", "uint8", "int32", "uint32", "int64", "uint64",
                                     "float16", "bfloat16", "float32", "float64"});
constexpr auto kOpNames =
    std::to_array<std::string_view>({"sum", "product", "min", "max", "average"});

template <typename Enum>
std::string_view NameIn(std::span<const std::string_view> names, Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < names.size() ? names[index] : "unknown";
}

// The elements that a call reads from `send` and writes to `receive`.
struct Extents {
  size_t send = 0;
  size_t receive = 0;
  bool may_coincide = false;
};

size_t CappedSum(std::span<const size_t> counts) {
  size_t total = 0;
  for (const size_t count : counts)
    total = std::min(total + std::min(count, kMaxElements), kMaxElements);
  return total;
}

Extents ExtentsOf(const Call& call, int rank, int size) {
  switch (call.collective) {
    case Collective::kAllReduce:
    case Collective::kBroadcast:
      return {call.count, call.count, true};
    case Collective::kReduce:
      return {call.count, rank == call.root ? call.count : 0, true};
    case Collective::kReduceScatter:
      return {CappedSum(call.counts), call.counts[rank]};
    case Collective::kAllGather:
      return {call.counts[rank], CappedSum(call.counts)};
    case Collective::kAllToAll: {
      const size_t total = call.count < kMaxElements / size ? call.count * size : kMaxElements;
      return {total, total};
    }
    default:
      return {call.count, call.receive_count};
  }
}

absl::Status CheckRanks(const Call& call, int rank, int size) {
  for (const int named : {call.root, call.to, call.from}) {
    if (named < 0 || named >= size) {
      return InvalidArgument("rank %d is outside a group of %d", named, size);
    }
  }
  const bool to_self = call.sends() && call.to == rank;
  const bool from_self = call.receives() && call.from == rank;
  if (to_self != from_self || (to_self && call.count != call.receive_count)) {
    return InvalidArgument("rank %d must receive from itself just what it sends to itself", rank);
  }
  const bool has_counts =
      call.collective == Collective::kReduceScatter || call.collective == Collective::kAllGather;
  if (has_counts && std::ssize(call.counts) != size) {
    return InvalidArgument("%d counts for a group of %d", call.counts.size(), size);
  }
  return absl::OkStatus();
}

absl::Status CheckBuffers(const Call& call, const Extents& extents) {
  if (std::max(extents.send, extents.receive) >= kMaxElements) {
    return InvalidArgument("the count is larger than any buffer");
  }
  const size_t width = SizeOf(call.type);
  const auto send = reinterpret_cast<uintptr_t>(call.send);
  const auto receive = reinterpret_cast<uintptr_t>(call.receive);
  if ((extents.send > 0 && send == 0) || (extents.receive > 0 && receive == 0)) {
    return InvalidArgument("a buffer is null");
  }
  if (((extents.send > 0 ? send : 0) | (extents.receive > 0 ? receive : 0)) & (width - 1)) {
    return InvalidArgument("a buffer is not aligned for %s", Name(call.type));
  }
  const bool overlap = std::max(send, receive) <
                       std::min(send + extents.send * width, receive + extents.receive * width);
  if (overlap && !(extents.may_coincide && send == receive)) {
    return InvalidArgument("the send and receive buffers overlap");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCall(const Call& call, int rank, int size) {
  if (static_cast<size_t>(call.type) >= kTypeNames.size() ||
      static_cast<size_t>(call.op) >= kOpNames.size()) {
    return InvalidArgument("the data type or the operation is unknown");
  }
  MUSTER_RETURN_IF_ERROR(CheckRanks(call, rank, size));
  return CheckBuffers(call, ExtentsOf(call, rank, size));
}

std::string_view Name(Collective collective) { return NameIn(kCollectiveNames, collective); }
std::string_view Name(DataType type) { return NameIn(kTypeNames, type); }
std::string_view Name(ReduceOp op) { return NameIn(kOpNames, op); }

}  // namespace muster
