#include "client/python/long_call.h"

#include <chrono>
#include <future>

#include <absl/cleanup/cleanup.h>
#include <nanobind/nanobind.h>

#include "client/python/errors.h"
#include "client/python/without_gil.h"
#include "common/clock.h"
#include "common/status.h"

namespace muster::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds kSignalPause(50);

bool IsMainThread() {
  const nb::module_ threading = nb::module_::import_("threading");
  return threading.attr("current_thread")().is(threading.attr("main_thread")());
}

}  // namespace

void LongCall::Run(const Work& work, std::optional<double> timeout_seconds) {
  LongCall call;
  const bool handles_signals = IsMainThread();
  std::future<absl::Status> outcome = std::async(std::launch::async, [&] {
    const absl::Cleanup tell = [&] {
      const std::lock_guard lock(call.mutex_);
      call.is_done_ = true;
      call.changed_.notify_all();
    };
    return work(call);
  });
  {
    const WithoutGil released;
    call.Serve(released, handles_signals, timeout_seconds);
    outcome.wait();
  }
  if (call.raised_) std::rethrow_exception(call.raised_);
  const absl::Status status = outcome.get();
  if (!status.ok() && call.stop_.stop_requested()) {
    RaiseIfError(Error(absl::StatusCode::kDeadlineExceeded, "not done after %g seconds",
                       timeout_seconds.value_or(0)));
  }
  RaiseIfError(status);
}

absl::Status LongCall::status() const {
  return stop_.stop_requested() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

absl::Status LongCall::CallBack(const std::function<void()>& callback) {
  std::unique_lock lock(mutex_);
  callback_ = &callback;
  changed_.notify_all();
  changed_.wait(lock, [&] { return callback_ == nullptr; });
  return status();
}

void LongCall::Serve(const WithoutGil& released, bool handles_signals,
                     std::optional<double> timeout_seconds) {
  const Instant start = Now();
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait_for(lock, kSignalPause, [&] { return is_done_ || callback_ != nullptr; });
    if (is_done_) return;
    const std::function<void()>* const callback = callback_;
    lock.unlock();
    if (callback != nullptr) RunPython(released, *callback);
    if (handles_signals) RunPython(released, RunSignalHandlers);
    if (timeout_seconds && ToSeconds(Now() - start) >= *timeout_seconds) stop_.request_stop();
    lock.lock();
    if (callback == nullptr) continue;
    callback_ = nullptr;
    changed_.notify_all();
  }
}

void LongCall::RunPython(const WithoutGil& released, const std::function<void()>& code) {
  if (stop_.stop_requested()) return;
  try {
    released.Except(code);
  } catch (const std::exception&) {
    raised_ = std::current_exception();
    stop_.request_stop();
  }
}

}  // namespace muster::python
