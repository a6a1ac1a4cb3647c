// What the nodes make of their offers as an epoch starts. All come to the same plan.
#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "proto/member.pb.h"

namespace muster::run {

struct Plan {
  enum class Step {
    kStart,
    // All processes are intact, as after a coordinator has restarted without its state.
    kCarryOn,
    // The same, except that some nodes have yet to come back.
    kAwaitOthers,
    // The command has failed too often.
    kGiveUp,
  };

  Step step = Step::kStart;
  // The rest is for kStart.
  v1::NodeOffer::Attempt attempt;
  Address master;
  int nodes = 0;
  int node_rank = 0;
  int world_size = 0;
  int first_rank = 0;
};

// `offers` are in the nodes' order. A failure counts against `max_restarts` only if all nodes of
// its attempt are back, since the loss of one would explain it.
absl::StatusOr<Plan> MakePlan(std::span<const v1::NodeOffer> offers, int node_rank,
                              int max_restarts);

}  // namespace muster::run
