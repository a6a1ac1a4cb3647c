// Long work that leaves Python free, and that Ctrl-C ends.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include <absl/status/status.h>

namespace muster::python {

class WithoutGil;

class LongCall {
 public:
  using Work = std::function<absl::Status(LongCall&)>;

  // Called with the GIL. Runs `work` on a thread of its own, while this one waits without the GIL
  // and runs signal handlers. Raises what one of those or of the callbacks raised, else
  // TimeoutError after `timeout_seconds`, else the work's error; but only once the work has ended.
  static void Run(const Work& work, std::optional<double> timeout_seconds = std::nullopt);

  // The rest is for the work, which should end soon after a stop is requested.

  std::stop_token stop() const { return stop_.get_token(); }
  // CANCELLED after that request.
  absl::Status status() const;

  // Has the waiting thread run `callback` with the GIL, and then returns status(). Python is to
  // be called through an nb::callable: the std::function round one is not safe in daemon threads.
  absl::Status CallBack(const std::function<void()>& callback);

 private:
  void Serve(const WithoutGil& released, bool handles_signals,
             std::optional<double> timeout_seconds);
  void RunPython(const WithoutGil& released, const std::function<void()>& code);

  std::stop_source stop_;
  std::exception_ptr raised_;  // The waiting thread's.
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* callback_ = nullptr;
  bool is_done_ = false;
};

}  // namespace muster::python
