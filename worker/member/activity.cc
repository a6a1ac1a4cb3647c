#include "worker/member/activity.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/str_format.h>

#include "proto/groups.h"

namespace muster {

ActivityTracker::Subject::Subject(ActivityTracker& tracker, std::string name,
                                  std::vector<int> ranks, int rank)
    : tracker_(tracker),
      name_(std::move(name)),
      ranks_(std::move(ranks)),
      compressed_ranks_(CompressRanks(ranks_)),
      rank_(rank) {}

ActivityTracker::Subject::~Subject() {
  const std::lock_guard lock(tracker_.mutex_);
  const Subject* self = this;
  tracker_.subject_.compare_exchange_strong(self, nullptr);
}

v1::Activity ActivityTracker::Subject::Describe() const {
  const int kind = kind_.load(kRelaxed);
  const uint64_t detail = detail_.load(kRelaxed);
  v1::Activity activity;
  *activity.mutable_ranks() = compressed_ranks_;
  if (kind == kOpening) {
    activity.set_operation("opening " + name_);
  } else if (kind != kTransfer) {
    activity.set_operation(absl::StrFormat("collective %d (%s) of %s", detail,
                                           Name(static_cast<Collective>(kind)), name_));
    activity.set_communicator(name_);
    activity.set_number(detail);
  } else if (detail < ranks_.size()) {
    std::array pair = {ranks_[rank_], ranks_[detail]};
    std::ranges::sort(pair);
    activity.set_operation(
        absl::StrFormat("a transfer between ranks %d and %d in %s", pair[0], pair[1], name_));
    *activity.mutable_ranks() = CompressRanks(pair);
  }
  return activity;
}

std::optional<v1::Activity> ActivityTracker::Look(bool always) {
  const std::lock_guard lock(mutex_);
  const uint64_t steps = steps_.load(kRelaxed);
  const bool waiting = std::exchange(steps_seen_, steps) == steps && steps % 2 == 1;
  if (waiting == reported_waiting_ && !(always && steps > 0)) return std::nullopt;
  return Report(waiting);
}

v1::Activity ActivityTracker::Current() {
  const std::lock_guard lock(mutex_);
  steps_seen_ = steps_.load(kRelaxed);
  return Report(steps_seen_ % 2 == 1);
}

v1::Activity ActivityTracker::Report(bool waiting) {
  reported_waiting_ = waiting;
  const Subject* subject = subject_.load(std::memory_order_acquire);
  if (subject == nullptr) return {};
  v1::Activity activity = subject->Describe();
  activity.set_waiting(waiting);
  return activity;
}

}  // namespace muster
