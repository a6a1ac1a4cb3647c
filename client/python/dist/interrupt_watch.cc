#include "client/python/dist/interrupt_watch.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <utility>

#include <nanobind/nanobind.h>

namespace muster::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds kMoment(200);

// Of the main thread's wait. `pythons_action` stays valid after it, for a handler that is late.
std::atomic<InterruptWatch*> watching = nullptr;
struct sigaction pythons_action;

// How many times Ctrl-C has to be pressed, or 0 if Python does not catch it.
int PressesNeeded() {
  // The module `signal` wraps this one's functions at many times their cost.
  static const nb::handle signals = nb::module_::import_("_signal").release();
  static const nb::handle get_handler = nb::object(signals.attr("getsignal")).release();
  static const nb::handle usual = nb::object(signals.attr("default_int_handler")).release();
  const nb::object handler = get_handler(SIGINT);
  return handler.is(usual) ? 1 : 2 * PyCallable_Check(handler.ptr());
}

}  // namespace

InterruptWatch::Wait::Wait(InterruptWatch& watch) {
  if (gettid() != getpid() || watching != nullptr) return;
  watch.presses_left_ = PressesNeeded();
  if (watch.presses_left_ == 0) return;
  watching = watch_ = &watch;
  ++watch.steps_;
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
    if ((pythons_action.sa_flags & SA_SIGINFO) != 0) {
      pythons_action.sa_sigaction(signal, info, context);
    } else if (pythons_action.sa_handler != SIG_DFL && pythons_action.sa_handler != SIG_IGN) {
      pythons_action.sa_handler(signal);
    }
    InterruptWatch* const current = watching;
    if (current != nullptr && --current->presses_left_ == 0) sem_post(&current->interrupted_);
  };
  sigaction(SIGINT, &action, &pythons_action);
}

InterruptWatch::Wait::~Wait() {
  if (watch_ == nullptr) return;
  sigaction(SIGINT, &pythons_action, nullptr);
  ++watch_->steps_;
  watching = nullptr;
}

InterruptWatch::InterruptWatch(std::function<void()> break_off) {
  sem_init(&interrupted_, 0, 0);
  thread_ = std::jthread([this, break_off = std::move(break_off)](const std::stop_token& stop) {
    while (TEMP_FAILURE_RETRY(sem_wait(&interrupted_)) == 0 && !stop.stop_requested()) {
      const uint64_t step = steps_;
      std::this_thread::sleep_for(kMoment);
      if (step % 2 == 1 && step == steps_ && presses_left_ <= 0) break_off();
    }
  });
}

InterruptWatch::~InterruptWatch() {
  thread_.request_stop();
  sem_post(&interrupted_);
}

}  // namespace muster::python
