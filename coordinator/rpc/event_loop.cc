#include "coordinator/rpc/event_loop.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace muster::coordinator {
namespace {

constexpr int kStreamsPerQueue = 1024;
constexpr Duration kVisitInterval = std::chrono::milliseconds(1);

// Leaves the network to the main queue.
class SideQueue : public grpc::CompletionQueue {
 public:
  SideQueue()
      : CompletionQueue({GRPC_CQ_CURRENT_VERSION, GRPC_CQ_NEXT, GRPC_CQ_NON_POLLING, nullptr}) {}
};

// All of a queue's owners but the loop are streams.
int64_t CountStreams(const auto& queue) { return queue.use_count() - 1; }

gpr_timespec After(Duration duration) {
  return gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_nanos(std::chrono::nanoseconds(duration).count(), GPR_TIMESPAN));
}

}  // namespace

// Puts itself on a queue as a tag, unless it is there already.
class EventLoop::Bell {
 public:
  explicit Bell(grpc::CompletionQueue* queue) : queue_(queue) {}

  void Ring() {
    const std::lock_guard lock(mutex_);
    if (queue_ == nullptr || std::exchange(ringing_, true)) return;
    alarm_.Set(queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), this);
  }

  void Answer() {
    const std::lock_guard lock(mutex_);
    ringing_ = false;
  }

  void Disconnect() {
    const std::lock_guard lock(mutex_);
    queue_ = nullptr;
  }

 private:
  std::mutex mutex_;
  grpc::CompletionQueue* queue_;
  bool ringing_ = false;
  grpc::Alarm alarm_;
};

EventLoop::EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
    : queue_(std::move(queue)), bell_(std::make_shared<Bell>(queue_.get())) {}

EventLoop::~EventLoop() {
  bell_->Disconnect();
  queue_->Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_->Next(&tag, &ok);) {
    if (tag != bell_.get()) Discard(tag);
  }
}

std::shared_ptr<grpc::CompletionQueue> EventLoop::QueueForStream() {
  if (CountStreams(queue_) < kStreamsPerQueue) return queue_;
  for (const auto& side : side_queues_) {
    if (CountStreams(side) < kStreamsPerQueue) return side;
  }
  return side_queues_.emplace_back(std::make_shared<SideQueue>());
}

void* EventLoop::Then(Step step) {
  ++open_tags_;
  return new Step(std::move(step));
}

void EventLoop::Discard(void* tag) {
  --open_tags_;
  delete static_cast<Step*>(tag);
}

void EventLoop::Run(Duration interval, const std::function<void()>& tick,
                    const std::function<void()>& idle) {
  Instant next_tick = Now() + interval;
  Instant next_visit = Now();
  while (!stopping_ || open_tags_ > 0) {
    const Instant wake = side_queues_.empty() ? next_tick : std::min(next_tick, next_visit);
    if (!RunNext(*queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC))) {
      idle();
      RunNext(*queue_, After(wake - Now()));
    }
    if (Now() >= next_visit) {
      // A step may add a queue.
      for (const auto& side : std::vector(side_queues_)) {
        while (RunNext(*side, gpr_inf_past(GPR_CLOCK_MONOTONIC))) {
        }
      }
      std::erase_if(side_queues_, [](const auto& side) { return CountStreams(side) == 0; });
      next_visit = Now() + kVisitInterval;
    }
    if (Now() >= next_tick) {
      tick();
      next_tick = Now() + interval;
    }
  }
}

std::function<void()> EventLoop::Waker() const {
  return [bell = bell_] { bell->Ring(); };
}

bool EventLoop::RunNext(grpc::CompletionQueue& queue, gpr_timespec deadline) {
  void* tag = nullptr;
  bool ok = false;
  if (queue.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) return false;
  if (tag == &stop_) {
    stopping_ = true;
  } else if (tag == bell_.get()) {
    bell_->Answer();
  } else {
    (*static_cast<Step*>(tag))(ok);
    Discard(tag);
  }
  return true;
}

void EventLoop::Stop() { stop_.Set(queue(), After(Duration::zero()), &stop_); }

}  // namespace muster::coordinator
