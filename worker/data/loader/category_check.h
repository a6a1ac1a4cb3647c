#pragma once

#include <span>

#include <absl/status/status.h>

#include "worker/data/memory/memory_table.h"
#include "worker/data/ranks/peers.h"

namespace muster {

// Refuses a column of a categorical type, among those at `positions`, in which reading would make
// one value of two. Called by every rank with its own rows, and judges all of them together.
absl::Status CheckCategoriesStayApart(const MemoryTable& table, std::span<const int> positions,
                                      const Peers& peers);

}  // namespace muster
