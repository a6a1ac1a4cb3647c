#include "coordinator/member.h"

#include <utility>

#include <absl/strings/str_format.h>

namespace muster::coordinator {

std::string Member::Describe() const {
  std::string role = is_worker() ? "worker" : "member";
  if (world != nullptr) role = absl::StrFormat("rank %d", epoch->rank());
  return absl::StrFormat("%s (host %s, pid %d)", role, process().host(), process().pid());
}

void Member::Send(v1::Event event) const {
  if (link != nullptr) link->Send(std::move(event));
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
