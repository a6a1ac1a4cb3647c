#include "coordinator/reservations/task_queue.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "proto/groups.h"

namespace muster::coordinator {

TaskQueue::TaskQueue(World& world) : world_(world) {
  for (const Member* worker : world.members()) {
    last_task_id_ = std::max(last_task_id_, worker->last_task_id);
    if (worker->task) ++missing_;
  }
  if (missing_ == 0) return;
  running_on_ = AllRanks(world.present());
  results_.resize(world.present());
  calls_.push_back({.done = [](const auto&) {}});
}

void TaskQueue::Add(WorkerCall call) {
  if (calls_.size() == kMaxCalls) {
    return call.done(Error(absl::StatusCode::kResourceExhausted,
                           "world '%s' has %d calls open already", world_.name(), kMaxCalls));
  }
  calls_.push_back(std::move(call));
  if (calls_.size() == 1) Advance();
}

void TaskQueue::Advance() {
  for (; !calls_.empty(); calls_.pop_front()) {
    const absl::Status status = Start(calls_.front());
    if (status.ok()) return;
    calls_.front().done(status);
  }
}

absl::Status TaskQueue::Start(const WorkerCall& call) {
  MUSTER_ASSIGN_OR_RETURN(const Group* const group, world_.FindGroup(call.group));
  MUSTER_ASSIGN_OR_RETURN(std::vector<v1::Task> tasks, call.plan(group->ranks().size()));
  running_on_ = group->ranks();
  missing_ = running_on_->size();
  results_.assign(missing_, {});
  ++last_task_id_;
  for (int rank = 0; rank < running_on_->size(); ++rank) {
    Member& worker = *world_.members()[running_on_->global_ranks()[rank]];
    v1::Task& task = worker.task.emplace(std::move(tasks[rank]));
    task.set_id(last_task_id_);
    task.mutable_group()->set_name(call.group);
    *task.mutable_group()->mutable_ranks() = group->compressed_ranks();
    worker.last_task_id = last_task_id_;
    worker.Save();
    worker.SendTask();
  }
  return absl::OkStatus();
}

void TaskQueue::Report(Member& worker, const v1::TaskResult& result) {
  if (!worker.task || worker.task->id() != result.id()) return;
  worker.task.reset();
  worker.Save();
  results_[*running_on_->GroupRank(worker.epoch->rank())] = result;
  if (--missing_ > 0) return;
  calls_.front().done(std::move(results_));
  calls_.pop_front();
  Advance();
}

void TaskQueue::FailAll(const absl::Status& cause) {
  for (const WorkerCall& call : std::exchange(calls_, {})) call.done(cause);
}

}  // namespace muster::coordinator
