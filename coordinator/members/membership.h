#pragma once

#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/members/member.h"

namespace muster::coordinator {

// Within this time after a restart of the coordinator, every live member has reconnected.
inline constexpr Duration kReconnectionTime = std::chrono::seconds(2);

// Who is registered, on which stream, and until when. Members keep their address until removed.
class Membership {
 public:
  Membership(Clock clock, Duration lease, Journal& journal);
  // Takes the stored members back in, not yet connected and with fresh leases. Call it first.
  absl::StatusOr<std::vector<Member*>> Restore();

  Duration heartbeat_interval() const { return lease_ / 4; }

  // Null if there is none.
  Member* Find(Incarnation incarnation);
  Member* Find(const MemberLink& link);
  std::vector<Member*> All();

  // Takes in a new incarnation, not yet connected.
  absl::StatusOr<Member*> Add(const v1::Registration& registration);
  // Ends the member's stream with `status`, and forgets the member.
  void Remove(Member& member, const absl::Status& status);

  // Welcomes the member on `link`, which replaces any stream that it had.
  void Connect(Member& member, MemberLink& link);
  void Disconnect(Member& member);

  void Renew(Member& member);
  // The members whose leases have ended. Call it several times per heartbeat interval: a longer gap
  // means that the coordinator itself was held up, and renews every lease.
  std::vector<Member*> Expired();

 private:
  Member& Enter(const v1::Registration& registration);
  void CloseLink(Member& member, const absl::Status& status);

  Clock clock_;
  Duration lease_;
  Journal& journal_;
  Instant last_check_;
  Instant next_expiry_;  // No lease ends sooner.
  std::unordered_map<Incarnation, Member> members_;
  std::unordered_map<const MemberLink*, Member*> by_link_;
};

}  // namespace muster::coordinator
