#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/member/session.h"

namespace muster::run {

// What a node tells the others in one epoch, through the coordinator.
class EpochCalls {
 public:
  EpochCalls(Session& session, Epoch& epoch) : session_(session), epoch_(epoch) {}

  // Returns every node's offer, in the nodes' order.
  absl::StatusOr<std::vector<v1::NodeOffer>> ExchangeOffers(const v1::NodeOffer& own) const;
  // Ends the epoch for all nodes.
  absl::Status ReportFailure(const absl::Status& failure) const;
  // The same from a node that is leaving, for which the epoch may have ended already. Waits little.
  void ReportDeparture(const absl::Status& reason) const;
  // Adds to the count of nodes whose processes have succeeded, and returns it.
  absl::StatusOr<int64_t> AddToFinished(int nodes) const;
  // Ends the run, as a success if `failure` is empty. Returns why the epoch has ended, if it has.
  absl::Status Conclude(const std::string& failure) const;

 private:
  absl::StatusOr<std::vector<std::string>> Call(const v1::Request& request) const;

  Session& session_;
  Epoch& epoch_;
};

}  // namespace muster::run
