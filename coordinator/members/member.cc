#include "coordinator/members/member.h"

#include <utility>

#include <absl/strings/str_format.h>

#include "proto/state.pb.h"

namespace muster::coordinator {

void CloseWhenStored(Journal& journal, const MemberLink& link, const absl::Status& status) {
  journal.Then([handle = link.handle(), status] {
    if (const auto alive = handle.lock()) (*alive)->Close(status);
  });
}

std::string Member::Describe() const {
  std::string role = is_worker() ? "worker" : is_node() ? "a node" : "member";
  if (world != nullptr) role = absl::StrFormat("%s %d", is_node() ? "node" : "rank", epoch->rank());
  return absl::StrFormat("%s (host %s, pid %d)", role, process().host(), process().pid());
}

void Member::Save() const {
  if (!journal->durable()) return;
  state::Member record;
  *record.mutable_registration() = registration;
  if (epoch) *record.mutable_epoch() = *epoch;
  if (epoch_end) *record.mutable_epoch_end() = *epoch_end;
  if (task) *record.mutable_task() = *task;
  record.set_last_task_id(last_task_id);
  record.set_busy(busy);
  journal->Put(Kind::kMember, incarnation(), "", record.SerializeAsString());
}

void Member::Send(v1::Event event) const {
  if (link == nullptr) return;
  journal->Then([handle = link->handle(), event = std::move(event)]() mutable {
    if (const auto alive = handle.lock()) (*alive)->Send(std::move(event));
  });
}

void Member::SendEpochStart() const {
  if (!epoch) return;
  v1::Event event;
  *event.mutable_epoch_start() = *epoch;
  Send(std::move(event));
}

void Member::SendTask() const {
  if (!task) return;
  v1::Event event;
  *event.mutable_task() = *task;
  Send(std::move(event));
}

void Member::SendEpochEnd() const {
  if (!epoch_end) return;
  v1::Event event;
  *event.mutable_epoch_end() = *epoch_end;
  Send(std::move(event));
}

}  // namespace muster::coordinator
