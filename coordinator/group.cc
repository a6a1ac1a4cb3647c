#include "coordinator/group.h"

#include <utility>

#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {

Group::Group(GroupRanks ranks)
    : ranks_(std::move(ranks)), compressed_ranks_(CompressRanks(ranks_.global_ranks())) {}

absl::Status Group::Exchange(int rank, const v1::Exchange& request, Answer answer) {
  const absl::StatusOr<int> group_rank = ranks_.GroupRank(rank);
  if (!group_rank.ok()) {
    return Error(absl::StatusCode::kPermissionDenied, "rank %d is not a member", rank);
  }
  MUSTER_ASSIGN_OR_RETURN(Step* const step, FindStep(request));

  if (*group_rank < std::ssize(step->values)) {
    std::string& value = step->values[*group_rank];
    if (!step->given[*group_rank]) {
      step->given[*group_rank] = true;
      value = request.value();
      --step->missing;
    } else if (value != request.value()) {
      return InvalidArgument("rank %d gave two values for one step", rank);
    }
  }
  if (step->missing > 0) MUSTER_RETURN_IF_ERROR(closed_);

  step->waiting[*group_rank] = std::move(answer);
  if (step->missing == 0) {
    for (const auto& [waiter, reply] : std::exchange(step->waiting, {})) reply(step->values);
  }
  return absl::OkStatus();
}

absl::StatusOr<Group::Step*> Group::FindStep(const v1::Exchange& request) {
  const v1::Exchange::Kind kind = request.kind();
  if (kind != v1::Exchange::KIND_BROADCAST && kind != v1::Exchange::KIND_ALL_GATHER) {
    return InvalidArgument("an exchange is a broadcast or an all-gather");
  }
  const auto superseded = [](uint32_t earlier, uint32_t later) {
    return Error(absl::StatusCode::kAborted, "attempt %d gave way to attempt %d", earlier, later);
  };
  if (request.attempt() < attempt_) return superseded(request.attempt(), attempt_);
  if (request.attempt() > attempt_) {
    FailWaiting(superseded(attempt_, request.attempt()));
    steps_.clear();
    attempt_ = request.attempt();
  }

  const auto [entry, added] = steps_.try_emplace(request.step());
  Step& step = entry->second;
  if (added) {
    step.kind = kind;
    step.missing = kind == v1::Exchange::KIND_BROADCAST ? 1 : ranks_.size();
    step.values.resize(step.missing);
    step.given.resize(step.missing);
  }
  if (step.kind != kind) {
    return InvalidArgument("the members disagree on whether step %d is a broadcast",
                           request.step());
  }
  return &step;
}

void Group::Close(const absl::Status& reason) {
  closed_.Update(reason);
  FailWaiting(reason);
}

void Group::FailWaiting(const absl::Status& reason) {
  for (auto& [number, step] : steps_) {
    for (const auto& [waiter, reply] : std::exchange(step.waiting, {})) reply(reason);
  }
}

}  // namespace muster::coordinator
