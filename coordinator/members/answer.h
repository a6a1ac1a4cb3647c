// The two ways in which the coordinator answers, now or later.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "coordinator/members/membership.h"

namespace muster::coordinator {

// Takes the outcome of a client's call. Neither blocks nor calls back.
template <typename Response>
using Done = std::function<void(absl::StatusOr<Response>)>;

// Replies to one request of a member. Does nothing if the member has gone, or wants no reply.
class Answer {
 public:
  static constexpr size_t kRepliesKept = 256;

  Answer(Membership& membership, Incarnation asker, uint64_t request_id)
      : membership_(&membership), asker_(asker), request_id_(request_id) {}

  void Send(std::span<const std::string> values = {}) const;
  void Refuse(const absl::Status& error) const;

  // For a request that must not be served twice: if the member repeats it, SendAgain answers.
  void SendAndKeep(std::span<const std::string> values = {}) const;
  // False if no reply was kept.
  bool SendAgain() const;

 private:
  Member* FindAsker() const;
  v1::Event MakeReply(std::span<const std::string> values) const;

  Membership* membership_;
  Incarnation asker_;
  uint64_t request_id_;
};

}  // namespace muster::coordinator
