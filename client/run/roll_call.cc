#include "client/run/roll_call.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "proto/limits.h"

namespace muster::run {
namespace {

using Offer = v1::NodeOffer;

absl::Status CheckReachable(std::span<const Offer> offers) {
  const auto on_loopback = [](const Offer& offer) {
    return IsLoopback({.host = offer.address()}).value_or(false);
  };
  const auto other = std::ranges::find_if_not(offers, on_loopback);
  if (!on_loopback(offers.front()) || other == offers.end()) return absl::OkStatus();
  return InvalidArgument(
      "the first node has the address %s, which the one at %s cannot reach: give it --bind",
      offers.front().address(), other->address());
}

}  // namespace

absl::StatusOr<Plan> MakePlan(std::span<const Offer> offers, int node_rank, int max_restarts) {
  MUSTER_RETURN_IF_ERROR(CheckReachable(offers));
  const auto recency = [](const Offer& offer) {
    return std::pair(offer.last().restarts(), offer.last().id());
  };
  const Offer::Attempt& last = std::ranges::max_element(offers, {}, recency)->last();

  Plan plan = {.master = {.host = offers.front().address(), .port = offers.front().master_port()},
               .nodes = static_cast<int>(offers.size()),
               .node_rank = node_rank};
  int back = 0;
  int intact = 0;
  bool failed = false;
  for (int node = 0; const Offer& offer : offers) {
    if (node++ == node_rank) plan.first_rank = plan.world_size;
    if (offer.processes() < 1 || offer.processes() > kMaxWorldSize - plan.world_size) {
      return InvalidArgument("a run has 1 to %d processes", kMaxWorldSize);
    }
    plan.world_size += offer.processes();
    if (offer.last().id() != last.id()) continue;
    ++back;
    intact += offer.fate() == Offer::FATE_INTACT;
    failed |= offer.fate() == Offer::FATE_FAILED;
  }

  const bool all_back = back == last.nodes();
  plan.attempt.set_id(offers.front().next_id());
  plan.attempt.set_nodes(plan.nodes);
  plan.attempt.set_restarts(last.id() == 0 ? 0 : last.restarts() + 1);
  plan.attempt.set_failures(last.failures() + (failed && all_back));
  if (intact == plan.nodes) plan.step = all_back ? Plan::Step::kCarryOn : Plan::Step::kAwaitOthers;
  if (failed && plan.attempt.failures() > max_restarts) plan.step = Plan::Step::kGiveUp;
  return plan;
}

}  // namespace muster::run
