#pragma once

#include <functional>
#include <memory>
#include <vector>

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

  explicit EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue);
  ~EventLoop();

  grpc::ServerCompletionQueue* queue() { return queue_.get(); }

  // The queue for a long-lived stream, which keeps it until its end. Debian's gRPC searches all of
  // a queue's open operations as each one finishes, so past a thousand streams they get side
  // queues, which the loop visits every millisecond.
  std::shared_ptr<grpc::CompletionQueue> QueueForStream();

  // A tag for one operation on any of the queues. `step` runs when that has finished.
  void* Then(Step step);
  // Frees a tag that the queue will never return.
  void Discard(void* tag);

  // Calls `tick` once per interval, and `idle` before each wait. Returns after Stop, when every
  // operation has finished.
  void Run(Duration interval, const std::function<void()>& tick, const std::function<void()>& idle);
  // A function that ends the current wait. Any thread may call it, even once the loop is gone.
  std::function<void()> Waker() const;
  // Call it once, from another thread, when the server has shut down.
  void Stop();

 private:
  class Bell;

  // Runs one step. False if none was due by the deadline.
  bool RunNext(grpc::CompletionQueue& queue, gpr_timespec deadline);

  std::shared_ptr<grpc::ServerCompletionQueue> queue_;
  std::vector<std::shared_ptr<grpc::CompletionQueue>> side_queues_;
  std::shared_ptr<Bell> bell_;
  grpc::Alarm stop_;
  bool stopping_ = false;
  int64_t open_tags_ = 0;
};

}  // namespace muster::coordinator
