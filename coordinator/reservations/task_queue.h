#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include <absl/status/statusor.h>

#include "coordinator/members/answer.h"
#include "coordinator/worlds/world.h"

namespace muster::coordinator {

// A client's call that the workers of one group carry out.
struct WorkerCall {
  std::string group;
  // A task for each group rank, without its id and group. Called when the call's turn has come.
  std::function<absl::StatusOr<std::vector<v1::Task>>(int group_size)> plan;
  // Takes the results, by group rank.
  Done<std::vector<v1::TaskResult>> done;
};

// The calls on one reserved world. They run one at a time, so that overlapping groups cannot
// deadlock.
class TaskQueue {
 public:
  static constexpr size_t kMaxCalls = 64;

  // Tasks that restored workers still have are finished first, and their results discarded.
  explicit TaskQueue(World& world);

  bool empty() const { return calls_.empty(); }

  void Add(WorkerCall call);
  // Ignores a result that is repeated or was not asked for.
  void Report(Member& worker, const v1::TaskResult& result);
  void FailAll(const absl::Status& cause);

 private:
  // Starts the first call that can start, and refuses those before it.
  void Advance();
  absl::Status Start(const WorkerCall& call);

  World& world_;
  std::deque<WorkerCall> calls_;  // The front one is running.
  uint64_t last_task_id_ = 0;
  std::optional<GroupRanks> running_on_;
  std::vector<v1::TaskResult> results_;
  int missing_ = 0;
};

}  // namespace muster::coordinator
