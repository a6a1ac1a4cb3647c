// Refusing a job that cannot fit in memory.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "worker/data/ranks/peers.h"

namespace muster {

// The memory that the ranks on this host share, measured before they load anything.
class MemoryBudget {
 public:
  // With 0 for `bytes`, the least of the host's available memory and the limits of this process's
  // control groups.
  explicit MemoryBudget(int64_t bytes);

  // Called by every rank with its own need. RESOURCE_EXHAUSTED on all if some host has too little.
  absl::Status Check(double needed_bytes, const Peers& peers) const;

 private:
  double bytes_;
};

}  // namespace muster
