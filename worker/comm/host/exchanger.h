#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "worker/comm/call.h"
#include "worker/comm/first_failure.h"
#include "worker/comm/host/reduction.h"
#include "worker/comm/host/teams.h"
#include "worker/comm/host/wiring.h"

namespace muster {

// The steps that every host collective is made of. Data of any length moves a piece at a time, and
// every piece shows that the peer is in the same call.
class Exchanger {
 public:
  // What this rank has for the team's member at a position, itself included.
  using Outgoing = absl::FunctionRef<Bytes(int)>;
  // Where this rank puts what comes from the member at a position.
  using Destination = absl::FunctionRef<std::byte*(int)>;

  explicit Exchanger(Wiring wiring);

  // The steps that follow belong to this call.
  void Begin(const Call& call);

  // Every member sends to every member. `longest` bounds what any sends to any, and all agree on
  // it.
  absl::Status Collect(const Team& team, size_t longest, Outgoing outgoing,
                       Destination destination);
  // The same, but what arrives is reduced into `out`, in the team's order.
  absl::Status Combine(const Team& team, size_t longest, Outgoing outgoing, std::byte* out,
                       const Reduction& reduction);
  // A whole send, receive, or both.
  absl::Status Transfer(const Call& call);

  // Records the first failure, and closes the links so that the peers fail too. Safe from any
  // thread.
  void Fail(absl::Status reason);
  absl::Status status() const { return failure_.status(); }

 private:
  Bytes Piece(Bytes whole, size_t offset) const;
  // Sees that the piece at `offset` is on its way, and the next one too if the link allows.
  void Post(int peer, const Signature& signature, Bytes whole, size_t offset, size_t longest);
  // Exchanges the pieces at `offset`, and points `arrived_` at those from each member.
  absl::Status Step(const Team& team, size_t offset, size_t longest, Outgoing outgoing);

  Wiring wiring_;
  FirstFailure failure_;
  Signature signature_;
  std::vector<Bytes> arrived_;
  std::vector<const std::byte*> inputs_;
};

}  // namespace muster
