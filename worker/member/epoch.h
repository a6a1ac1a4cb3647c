#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "proto/member.pb.h"
#include "worker/comm/communicator.h"
#include "worker/member/activity.h"

namespace muster {

// A member's view of one epoch: its place in it, and whether it is over. Thread-safe.
class Epoch {
 public:
  explicit Epoch(v1::EpochStart start) : start_(std::move(start)) {}

  const v1::EpochStart& start() const { return start_; }
  ActivityTracker& activity() { return activity_; }

  // What ended the epoch. OK while it runs, and when it ended with its work done. Takes no lock.
  absl::Status status() const { return ended_ ? cause_ : absl::OkStatus(); }
  bool ended() const { return ended_; }
  // Returns status() once the epoch is over, or the time is up.
  absl::Status AwaitEnd(absl::Duration timeout = absl::InfiniteDuration());

  // Only the first call counts.
  void End(const absl::Status& cause);

  // Ignores a task that has been assigned before.
  void Assign(v1::Task task);
  // Waits for the next task. Empty once the epoch is over.
  std::optional<v1::Task> NextTask();

  // Has the communicator aborted with the cause if the epoch fails, or has failed. The result must
  // not outlive the epoch.
  std::shared_ptr<Communicator> Guard(std::unique_ptr<Communicator> communicator);

 private:
  const v1::EpochStart start_;
  ActivityTracker activity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  absl::Status cause_;  // Written once, before ended_.
  std::atomic<bool> ended_ = false;
  std::vector<Communicator*> guarded_;
  std::optional<v1::Task> task_;
  uint64_t last_task_id_ = 0;
};

}  // namespace muster
