// The ranks that read a table together.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"
#include "worker/comm/communicator.h"
#include "worker/comm/host_collectives.h"

namespace muster {

class Peers {
 public:
  // A process on its own.
  Peers() = default;
  explicit Peers(Communicator& world) : world_(world.size() > 1 ? &world : nullptr) {}

  int rank() const { return world_ ? world_->rank() : 0; }
  int size() const { return world_ ? world_->size() : 1; }

  // Every rank's items, in rank order.
  template <PlainData T>
  absl::StatusOr<std::vector<T>> Gather(std::vector<T> mine) const {
    if (!world_) return mine;
    MUSTER_ASSIGN_OR_RETURN(const auto by_rank, AllGatherVectors(*world_, mine));
    mine.clear();
    for (const std::vector<T>& items : by_rank) mine.insert(mine.end(), items.begin(), items.end());
    return mine;
  }

  absl::StatusOr<std::vector<std::string>> Gather(const std::vector<std::string>& mine) const;

  // Sends outgoing[r] to rank r, and returns what each rank sent to this one.
  absl::StatusOr<std::vector<std::string>> Exchange(std::vector<std::string> outgoing) const;

  // OK if every rank's status is. Otherwise the error with the least `order`, then the least rank.
  absl::Status FirstError(const absl::Status& mine, int64_t order = 0) const;

  // OK if every rank has the same facts, each of which completes "rank 1 has". Lists of different
  // lengths must differ before the end of the shorter.
  absl::Status CheckSame(const std::vector<std::string>& facts) const;

 private:
  Communicator* world_ = nullptr;
};

}  // namespace muster
