// One call on a communicator, as data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <absl/status/status.h>

#include "worker/comm/communicator.h"

namespace muster {

enum class Collective : uint8_t {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kBroadcast,
  kAllToAll,
  kSend,
  kReceive,
  kSendReceive,
  kBarrier,
};

// The arguments of a Communicator method. Those that the method lacks keep their defaults.
struct Call {
  Collective collective = Collective::kBarrier;
  const void* send = nullptr;
  void* receive = nullptr;  // for a broadcast, the same as `send`
  size_t count = 0;         // between two ranks, the count sent
  size_t receive_count = 0;
  std::span<const size_t> counts;
  DataType type = DataType::kUint8;
  ReduceOp op = ReduceOp::kSum;
  int root = 0;
  int to = 0;
  int from = 0;
  Stream stream = nullptr;

  // Whether the call has a `to`, and a `from`.
  bool sends() const {
    return collective == Collective::kSend || collective == Collective::kSendReceive;
  }
  bool receives() const {
    return collective == Collective::kReceive || collective == Collective::kSendReceive;
  }
};

// Whether `rank`, in a group of `size`, may make this call.
absl::Status CheckCall(const Call& call, int rank, int size);

// In bytes.
constexpr size_t SizeOf(DataType type) {
  using enum DataType;
  if (type == kInt8 || type == kUint8) return 1;
  if (type == kFloat16 || type == kBFloat16) return 2;
  return type == kInt32 || type == kUint32 || type == kFloat32 ? 4 : 8;
}

constexpr bool IsInteger(DataType type) { return type <= DataType::kUint64; }

// Such as "all-reduce", "float32" and "sum".
std::string_view Name(Collective collective);
std::string_view Name(DataType type);
std::string_view Name(ReduceOp op);

}  // namespace muster
