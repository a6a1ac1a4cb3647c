#include "worker/comm/host_collectives.h"

#include <numeric>

namespace muster {

absl::Status RequireHostMemory(const Communicator& comm) {
  if (comm.memory() == Memory::kHost) return absl::OkStatus();
  return InvalidArgument("this collective needs a communicator in host memory");
}

absl::Status AllReduceSum(Communicator& comm, std::span<int64_t> values) {
  MUSTER_RETURN_IF_ERROR(RequireHostMemory(comm));
  return comm.AllReduce(values.data(), values.data(), values.size(), DataType::kInt64,
                        ReduceOp::kSum, nullptr);
}

absl::StatusOr<std::vector<std::string>> AllGatherStrings(Communicator& comm,
                                                          std::string_view bytes) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<size_t> lengths, AllGatherValue(comm, bytes.size()));
  std::string joined(std::reduce(lengths.begin(), lengths.end()), '\0');
  MUSTER_RETURN_IF_ERROR(
      comm.AllGather(bytes.data(), joined.data(), lengths, DataType::kUint8, nullptr));
  std::vector<std::string> parts;
  size_t offset = 0;
  for (const size_t length : lengths) {
    parts.push_back(joined.substr(offset, length));
    offset += length;
  }
  return parts;
}

absl::StatusOr<std::string> BroadcastString(Communicator& comm, std::string bytes, int root) {
  MUSTER_RETURN_IF_ERROR(RequireHostMemory(comm));
  uint64_t length = bytes.size();
  MUSTER_RETURN_IF_ERROR(comm.Broadcast(&length, 1, DataType::kUint64, root, nullptr));
  bytes.resize(length);
  MUSTER_RETURN_IF_ERROR(comm.Broadcast(bytes.data(), length, DataType::kUint8, root, nullptr));
  return bytes;
}

}  // namespace muster
