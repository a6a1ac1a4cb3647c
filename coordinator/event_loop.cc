#include "coordinator/event_loop.h"

#include <utility>

namespace muster::coordinator {
namespace {

gpr_timespec After(Duration duration) {
  return gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_nanos(std::chrono::nanoseconds(duration).count(), GPR_TIMESPAN));
}

}  // namespace

EventLoop::~EventLoop() {
  queue_->Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_->Next(&tag, &ok);) Discard(tag);
}

void* EventLoop::Then(Step step) {
  ++open_tags_;
  return new Step(std::move(step));
}

void EventLoop::Discard(void* tag) {
  --open_tags_;
  delete static_cast<Step*>(tag);
}

void EventLoop::Run(Duration interval, const std::function<void()>& tick) {
  Instant next_tick = Now() + interval;
  for (bool stopping = false; !stopping || open_tags_ > 0;) {
    if (Now() >= next_tick) {
      tick();
      next_tick = Now() + interval;
    }
    void* tag = nullptr;
    bool ok = false;
    if (queue_->AsyncNext(&tag, &ok, After(next_tick - Now())) != queue_->GOT_EVENT) continue;
    if (tag == &stop_) {
      stopping = true;
    } else {
      (*static_cast<Step*>(tag))(ok);
      Discard(tag);
    }
  }
}

void EventLoop::Stop() { stop_.Set(queue(), After(Duration::zero()), &stop_); }

}  // namespace muster::coordinator
