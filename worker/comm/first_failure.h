#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include <absl/status/status.h>

namespace muster {

// Keeps the first error that it is given. Safe from any thread, and cheap to poll.
class FirstFailure {
 public:
  // OK is recorded as CANCELLED.
  void Record(absl::Status error) {
    std::call_once(once_, [&] {
      error_ = error.ok() ? absl::CancelledError("aborted") : std::move(error);
      failed_.store(true, std::memory_order_release);
    });
  }

  bool failed() const { return failed_.load(std::memory_order_acquire); }
  absl::Status status() const { return failed() ? error_ : absl::OkStatus(); }

 private:
  std::once_flag once_;
  std::atomic<bool> failed_ = false;
  absl::Status error_;
};

}  // namespace muster
