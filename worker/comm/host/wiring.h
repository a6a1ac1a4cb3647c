#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "worker/comm/host/link.h"

namespace muster {

// A rank's connections to the rest of its group.
struct Wiring {
  int rank = 0;
  // For each rank, the lowest rank that it shares memory with. The same on every rank.
  std::vector<int> hosts;
  // The capacity of every link. The same on every rank.
  size_t piece_bytes = 0;
  // By rank; null for this one.
  std::vector<std::unique_ptr<Link>> links;

  int size() const { return static_cast<int>(hosts.size()); }
  bool IsLocal(int peer) const { return hosts[peer] == hosts[rank]; }
  int HostCount() const {
    int count = 0;
    for (int i = 0; i < size(); ++i) count += hosts[i] == i ? 1 : 0;
    return count;
  }
};

}  // namespace muster
