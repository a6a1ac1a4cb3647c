#include "coordinator/membership.h"

#include <algorithm>
#include <utility>

#include "common/status.h"

namespace muster::coordinator {
namespace {

absl::Status CheckRegistration(const v1::Registration& registration) {
  constexpr size_t kMaxLabelBytes = 255;
  const v1::Process& process = registration.process();
  if (registration.incarnation() == 0) return InvalidArgument("the incarnation must not be 0");
  if (registration.role_case() == v1::Registration::ROLE_NOT_SET) {
    return InvalidArgument("a member must be a worker or join a world");
  }
  if (process.device() != v1::DEVICE_KIND_CPU && process.device() != v1::DEVICE_KIND_CUDA) {
    return InvalidArgument("a member's device must be CPU or CUDA");
  }
  if (process.host().empty()) return InvalidArgument("a member must name its host");
  for (const std::string* label : {&process.zone(), &process.rack(), &process.host()}) {
    if (label->size() > kMaxLabelBytes) {
      return InvalidArgument("a zone, rack or host has at most %d bytes", kMaxLabelBytes);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Membership::Membership(Clock clock, Duration lease)
    : clock_(std::move(clock)), lease_(lease), last_check_(clock_()) {}

Member* Membership::Find(Incarnation incarnation) {
  const auto found = members_.find(incarnation);
  return found == members_.end() ? nullptr : &found->second;
}

Member* Membership::Find(const MemberLink& link) {
  const auto found = by_link_.find(&link);
  return found == by_link_.end() ? nullptr : found->second;
}

absl::StatusOr<Member*> Membership::Add(const v1::Registration& registration) {
  MUSTER_RETURN_IF_ERROR(CheckRegistration(registration));
  if (registration.resume()) {
    return absl::NotFoundError(
        "the coordinator no longer knows this process: its lease ended, or the coordinator "
        "restarted");
  }
  Member& member = members_[registration.incarnation()];
  member.registration = registration;
  return &member;
}

void Membership::Remove(Member& member, const absl::Status& status) {
  CloseLink(member, status);
  members_.erase(member.incarnation());
}

void Membership::Connect(Member& member, MemberLink& link) {
  CloseLink(member, absl::AbortedError("the member opened a newer stream"));
  member.link = &link;
  by_link_[&link] = &member;
  Renew(member);

  v1::Event event;
  event.mutable_welcome()->set_heartbeat_interval_ms(heartbeat_interval() /
                                                     std::chrono::milliseconds(1));
  member.Send(std::move(event));
  member.SendEpochStart();
  member.SendTask();
  member.SendEpochEnd();
}

void Membership::Disconnect(Member& member) { by_link_.erase(std::exchange(member.link, nullptr)); }

void Membership::CloseLink(Member& member, const absl::Status& status) {
  if (member.link == nullptr) return;
  member.link->Close(status);
  Disconnect(member);
}

void Membership::Renew(Member& member) { member.lease_end = clock_() + lease_; }

std::vector<Member*> Membership::Expired() {
  const Instant now = clock_();
  const bool held_up = now - std::exchange(last_check_, now) > heartbeat_interval();
  std::vector<Member*> expired;
  if (!held_up && now < next_expiry_) return expired;
  next_expiry_ = now + lease_;
  for (auto& [incarnation, member] : members_) {
    if (held_up) Renew(member);
    next_expiry_ = std::min(next_expiry_, member.lease_end);
    if (member.lease_end <= now) expired.push_back(&member);
  }
  return expired;
}

}  // namespace muster::coordinator
