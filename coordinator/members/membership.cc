#include "coordinator/members/membership.h"

#include <algorithm>
#include <utility>

#include <absl/strings/numbers.h>

#include "common/status.h"
#include "proto/state.pb.h"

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

Membership::Membership(Clock clock, Duration lease, Journal& journal)
    : clock_(std::move(clock)), lease_(lease), journal_(journal), last_check_(clock_()) {}

absl::StatusOr<std::vector<Member*>> Membership::Restore() {
  std::vector<Member*> restored;
  MUSTER_ASSIGN_OR_RETURN(const auto members, journal_.GetAll(Kind::kMember));
  for (const Journal::Record& stored : members) {
    state::Member record;
    if (!record.ParseFromString(stored.value)) return journal_.Damaged(Kind::kMember);
    Member& member = *restored.emplace_back(&Enter(record.registration()));
    if (record.has_epoch()) member.epoch = record.epoch();
    if (record.has_epoch_end()) member.epoch_end = record.epoch_end();
    if (record.has_task()) member.task = record.task();
    member.last_task_id = record.last_task_id();
    member.busy = record.busy();
    member.lease_end = clock_() + std::max(lease_, kReconnectionTime);
  }
  MUSTER_ASSIGN_OR_RETURN(const auto replies, journal_.GetAll(Kind::kReply));
  for (const Journal::Record& stored : replies) {
    Member* member = Find(stored.owner);
    uint64_t id = 0;
    if (member == nullptr || !absl::SimpleAtoi(stored.key, &id) ||
        !member->kept_replies[id].ParseFromString(stored.value)) {
      return journal_.Damaged(Kind::kReply);
    }
  }
  return restored;
}

Member* Membership::Find(Incarnation incarnation) {
  const auto found = members_.find(incarnation);
  return found == members_.end() ? nullptr : &found->second;
}

Member* Membership::Find(const MemberLink& link) {
  const auto found = by_link_.find(&link);
  return found == by_link_.end() ? nullptr : found->second;
}

std::vector<Member*> Membership::All() {
  std::vector<Member*> all;
  all.reserve(members_.size());
  for (auto& [incarnation, member] : members_) all.push_back(&member);
  return all;
}

absl::StatusOr<Member*> Membership::Add(const v1::Registration& registration) {
  MUSTER_RETURN_IF_ERROR(CheckRegistration(registration));
  if (registration.resume()) {
    return absl::NotFoundError(
        "the coordinator no longer knows this process: it was given up for lost, or the "
        "coordinator restarted without its state");
  }
  Member& member = Enter(registration);
  member.Save();
  return &member;
}

Member& Membership::Enter(const v1::Registration& registration) {
  Member& member = members_[registration.incarnation()];
  member.journal = &journal_;
  member.registration = registration;
  member.free_since = clock_();
  Renew(member);
  return member;
}

void Membership::Remove(Member& member, const absl::Status& status) {
  CloseLink(member, status);
  journal_.Erase(Kind::kMember, member.incarnation());
  journal_.Erase(Kind::kReply, member.incarnation());
  members_.erase(member.incarnation());
}

void Membership::Connect(Member& member, MemberLink& link) {
  CloseLink(member, absl::AbortedError("the member opened a newer stream"));
  member.link = &link;
  member.stream_broke = false;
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

void Membership::Disconnect(Member& member) {
  by_link_.erase(std::exchange(member.link, nullptr));
  member.stream_broke = true;
}

void Membership::CloseLink(Member& member, const absl::Status& status) {
  if (member.link == nullptr) return;
  CloseWhenStored(journal_, *member.link, status);
  Disconnect(member);
}

void Membership::Renew(Member& member) {
  member.lease_end =
      member.link == nullptr ? std::max(member.lease_end, clock_() + lease_) : clock_() + lease_;
}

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
