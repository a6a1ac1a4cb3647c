// The order of ranks, which keeps neighbours in a ring close in the network.
#pragma once

#include <vector>

#include "coordinator/members/member.h"

namespace muster::coordinator {

// By zone, rack and host in natural order (node7 before node66), then by device and process.
struct TopologyOrder {
  bool operator()(const Member* a, const Member* b) const;
};

// The members by rank. Those that asked for a rank have it, and the others fill the gaps in
// topology order. The ranks asked for must be distinct and in range.
std::vector<Member*> AssignRanks(std::vector<Member*> members);

}  // namespace muster::coordinator
