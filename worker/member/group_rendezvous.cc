#include "worker/member/group_rendezvous.h"

#include <utility>

#include "common/status.h"

namespace muster {

GroupRendezvous::GroupRendezvous(Session& session, const Epoch& epoch, std::string group,
                                 uint32_t attempt, int rank, int size)
    : session_(session),
      epoch_(epoch),
      group_(std::move(group)),
      attempt_(attempt),
      rank_(rank),
      size_(size) {}

absl::StatusOr<std::string> GroupRendezvous::Broadcast(std::string value) {
  if (rank_ != 0) value.clear();
  MUSTER_ASSIGN_OR_RETURN(auto values, Exchange(v1::Exchange::KIND_BROADCAST, std::move(value)));
  return std::move(values.at(0));
}

absl::StatusOr<std::vector<std::string>> GroupRendezvous::AllGather(std::string value) {
  return Exchange(v1::Exchange::KIND_ALL_GATHER, std::move(value));
}

absl::StatusOr<std::vector<std::string>> GroupRendezvous::Exchange(v1::Exchange::Kind kind,
                                                                   std::string value) {
  if (size_ == 1) return std::vector{std::move(value)};
  v1::Request request;
  v1::Exchange& exchange = *request.mutable_exchange();
  exchange.set_group(group_);
  exchange.set_attempt(attempt_);
  exchange.set_step(step_++);
  exchange.set_kind(kind);
  exchange.set_value(std::move(value));
  return session_.Call(epoch_, std::move(request), session_.options().timeout);
}

}  // namespace muster
