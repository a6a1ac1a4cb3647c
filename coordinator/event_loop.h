#pragma once

#include <functional>
#include <memory>

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include "common/clock.h"

namespace muster::coordinator {

// Runs everything that follows from a server's network operations on one thread, so that calls
// need no locks. (gRPC's callback API would do, but its threads sleep for 100 ms after each idle
// second, and whoever calls meanwhile waits.)
class EventLoop {
 public:
  using Step = std::function<void(bool ok)>;

  explicit EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : queue_(std::move(queue)) {}
  ~EventLoop();

  grpc::ServerCompletionQueue* queue() { return queue_.get(); }

  // A tag for one operation on the queue. `step` runs when that has finished.
  void* Then(Step step);
  // Frees a tag that the queue will never return.
  void Discard(void* tag);

  // Calls `tick` once per interval. Returns after Stop, when every operation has finished.
  void Run(Duration interval, const std::function<void()>& tick);
  // Call it once, from another thread, when the server has shut down.
  void Stop();

 private:
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  grpc::Alarm stop_;
  int64_t open_tags_ = 0;
};

}  // namespace muster::coordinator
