// The ranks that read a table together.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "common/status.h"
#include "worker/comm/communicator.h"

namespace muster {

class Peers {
 public:
  // A process on its own.
  Peers() = default;
  explicit Peers(Communicator& world) : world_(world.size() > 1 ? &world : nullptr) {}

  int rank() const { return world_ ? world_->rank() : 0; }
  int size() const { return world_ ? world_->size() : 1; }

  // Every rank's items, in rank order.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  absl::StatusOr<std::vector<T>> Gather(std::vector<T> mine) const {
    if (!world_) return mine;
    MUSTER_ASSIGN_OR_RETURN(const std::vector<size_t> sizes, GatherSizes(mine.size() * sizeof(T)));
    std::vector<T> all(std::reduce(sizes.begin(), sizes.end()) / sizeof(T));
    MUSTER_RETURN_IF_ERROR(
        world_->AllGather(mine.data(), all.data(), sizes, DataType::kUint8, nullptr));
    return all;
  }

  absl::StatusOr<std::vector<std::string>> Gather(const std::vector<std::string>& mine) const;

  // OK if every rank's status is. Otherwise the error with the least `order`, then the least rank.
  absl::Status FirstError(const absl::Status& mine, int64_t order = 0) const;

 private:
  absl::StatusOr<std::vector<size_t>> GatherSizes(size_t mine) const;

  Communicator* world_ = nullptr;
};

}  // namespace muster
