#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "proto/member.pb.h"
#include "worker/member/epoch.h"
#include "worker/member/member_options.h"

namespace muster {

// A member's one stream to the coordinator. In the background it connects, sends heartbeats, and
// reconnects and repeats unanswered requests when the stream breaks. It ends for good when it is
// closed or the coordinator refuses it, and that ends its epoch too. Thread-safe.
class Session {
 public:
  // Returns at once, whether or not the coordinator is up. `role` needs only its role set.
  static std::unique_ptr<Session> Open(const MemberOptions& options, v1::Registration role);
  // Closes the session.
  virtual ~Session() = default;

  virtual const MemberOptions& options() const = 0;
  // The address for communicators. Known once an epoch has started.
  virtual absl::StatusOr<std::string> LocalAddress() = 0;

  // Waits for an epoch that no earlier call has returned.
  virtual absl::StatusOr<std::shared_ptr<Epoch>> NextEpoch(absl::Duration timeout) = 0;

  // Returns the values of the reply. Fails with the epoch's cause if that ends first, or has ended,
  // unless the request is Ready or a checkpoint.
  virtual absl::StatusOr<std::vector<std::string>> Call(const Epoch& epoch, v1::Request request,
                                                        absl::Duration timeout) = 0;
  // Adds to the error of a wait that has timed out who has arrived there and who has not, if the
  // coordinator tells within a moment.
  virtual absl::Status Diagnose(const absl::Status& timeout) = 0;

  // Leaves, waiting briefly for the coordinator to hear of it. Blocked calls return CANCELLED.
  virtual void Close() = 0;
};

}  // namespace muster
