#include "coordinator/worlds/group.h"

#include <utility>

#include "common/status.h"
#include "proto/groups.h"

namespace muster::coordinator {

Group::Group(GroupRanks ranks, uint64_t barriers_passed)
    : ranks_(std::move(ranks)),
      compressed_ranks_(CompressRanks(ranks_.global_ranks())),
      barriers_passed_(barriers_passed),
      barrier_(ranks_.size()),
      releases_(ranks_.size()) {}

absl::Status Group::Exchange(int rank, const v1::Exchange& request, const Answer& answer) {
  MUSTER_ASSIGN_OR_RETURN(Step* const step, FindStep(request));
  if (rank < std::ssize(step->values)) {
    if (step->givers.Mark(rank)) {
      step->values[rank] = request.value();
    } else if (step->values[rank] != request.value()) {
      return InvalidArgument("rank %d gave two values for one step", ranks_.global_ranks()[rank]);
    }
  }
  if (!step->givers.complete()) MUSTER_RETURN_IF_ERROR(closed_);

  step->givers.Await(rank, answer);
  if (step->givers.complete()) {
    for (const auto& [waiter, reply] : step->givers.TakeWaiting()) reply.Send(step->values);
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
    FailSteps(superseded(attempt_, request.attempt()));
    steps_.clear();
    attempt_ = request.attempt();
  }

  if (!steps_.contains(request.step())) {
    constexpr size_t kMaxSteps = 64;
    if (steps_.size() == kMaxSteps) {
      return Error(absl::StatusCode::kResourceExhausted, "an attempt has at most %d steps",
                   kMaxSteps);
    }
    const int givers = kind == v1::Exchange::KIND_BROADCAST ? 1 : ranks_.size();
    steps_.emplace(request.step(), Step{kind, std::vector<std::string>(givers), RollCall(givers)});
  }
  Step& step = steps_.at(request.step());
  if (step.kind != kind) {
    return InvalidArgument("the members disagree on whether step %d is a broadcast",
                           request.step());
  }
  return &step;
}

absl::Status Group::Barrier(int rank, uint64_t number, const Answer& answer) {
  if (number < barriers_passed_) {
    answer.Send();
    return absl::OkStatus();
  }
  if (number > barriers_passed_) {
    return InvalidArgument("the group is at barrier %d, not %d", barriers_passed_, number);
  }
  MUSTER_RETURN_IF_ERROR(closed_);
  barrier_.Mark(rank);
  barrier_.Await(rank, answer);
  if (barrier_.complete()) {
    for (const auto& [waiter, reply] : barrier_.TakeWaiting()) reply.Send();
    barrier_ = RollCall(ranks_.size());
    ++barriers_passed_;
  }
  return absl::OkStatus();
}

void Group::Release(int rank, const Answer& answer) {
  releases_.Await(rank, answer);
  MarkReleased(rank);
}

void Group::MarkReleased(int rank) {
  releases_.Mark(rank);
  if (!released()) return;
  for (const auto& [waiter, reply] : releases_.TakeWaiting()) reply.SendAndKeep();
}

void Group::Depart(int rank) {
  closed_.Update(Error(absl::StatusCode::kUnavailable, "rank %d has left the world",
                       ranks_.global_ranks()[rank]));
  FailSteps(closed_);
  for (const auto& [waiter, reply] : barrier_.TakeWaiting()) reply.Refuse(closed_);
  MarkReleased(rank);
}

void Group::FailSteps(const absl::Status& reason) {
  for (auto& [number, step] : steps_) {
    for (const auto& [waiter, reply] : step.givers.TakeWaiting()) reply.Refuse(reason);
  }
}

}  // namespace muster::coordinator
