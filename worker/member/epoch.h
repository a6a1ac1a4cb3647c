#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include <absl/status/status.h>

#include "proto/member.pb.h"
#include "worker/comm/communicator.h"

namespace muster {

// A member's view of one epoch: its place in it, and whether it is over. Thread-safe.
class Epoch {
 public:
  explicit Epoch(v1::EpochStart start) : start_(std::move(start)) {}

  const v1::EpochStart& start() const { return start_; }

  // What ended the epoch. OK while it runs, and when it ended with its work done. Takes no lock.
  absl::Status status() const { return ended_ ? cause_ : absl::OkStatus(); }
  bool ended() const { return ended_; }
  // Returns status() once the epoch is over.
  absl::Status AwaitEnd();

  // Only the first call counts.
  void End(const absl::Status& cause);

  // Has the communicator aborted with the cause if the epoch fails, or has failed.
  void Guard(Communicator& communicator);
  // Call it before destroying the communicators.
  void ReleaseAll();

 private:
  const v1::EpochStart start_;
  std::mutex mutex_;
  std::condition_variable on_end_;
  absl::Status cause_;  // Written once, before ended_.
  std::atomic<bool> ended_ = false;
  std::vector<Communicator*> guarded_;
};

}  // namespace muster
