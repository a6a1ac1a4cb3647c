// Typed collectives for communicators in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <absl/status/statusor.h>

#include "common/status.h"
#include "worker/comm/communicator.h"

namespace muster {

// A type that can travel as its bytes. (std::vector<bool> has no bytes to receive into.)
template <typename T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>;

// INVALID_ARGUMENT unless the communicator's buffers are in host memory.
absl::Status RequireHostMemory(const Communicator& comm);

// Replaces each value by its sum over the ranks.
absl::Status AllReduceSum(Communicator& comm, std::span<int64_t> values);

// Every rank's bytes, in rank order. The lengths may differ.
absl::StatusOr<std::vector<std::string>> AllGatherStrings(Communicator& comm,
                                                          std::string_view bytes);

// The root's `bytes`, on every rank.
absl::StatusOr<std::string> BroadcastString(Communicator& comm, std::string bytes, int root);

// Every rank's value, in rank order.
template <PlainData T>
absl::StatusOr<std::vector<T>> AllGatherValue(Communicator& comm, const T& value) {
  MUSTER_RETURN_IF_ERROR(RequireHostMemory(comm));
  std::vector<T> values(comm.size(), value);
  const std::vector<size_t> counts(comm.size(), sizeof(T));
  MUSTER_RETURN_IF_ERROR(comm.AllGather(&value, values.data(), counts, DataType::kUint8, nullptr));
  return values;
}

// Every rank's values, in rank order. The lengths may differ.
template <PlainData T>
absl::StatusOr<std::vector<std::vector<T>>> AllGatherVectors(Communicator& comm,
                                                             std::span<const T> values) {
  MUSTER_ASSIGN_OR_RETURN(
      std::vector<std::string> parts,
      AllGatherStrings(comm, {reinterpret_cast<const char*>(values.data()), values.size_bytes()}));
  std::vector<std::vector<T>> vectors;
  for (std::string& part : parts) {
    std::vector<T>& vector = vectors.emplace_back(part.size() / sizeof(T));
    part.copy(reinterpret_cast<char*>(vector.data()), vector.size() * sizeof(T));
    std::string().swap(part);
  }
  return vectors;
}

template <PlainData T>
absl::StatusOr<std::vector<std::vector<T>>> AllGatherVectors(Communicator& comm,
                                                             const std::vector<T>& values) {
  return AllGatherVectors(comm, std::span<const T>(values));
}

}  // namespace muster
