// The calls that a server has open, on gRPC's asynchronous API. They are for the loop's thread.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include <absl/status/statusor.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include "coordinator/rpc/event_loop.h"
#include "proto/rpc.h"

namespace muster::coordinator {

template <typename Request, typename Stream>
class Call : public std::enable_shared_from_this<Call<Request, Stream>> {
 public:
  explicit Call(EventLoop& loop) : loop_(loop) {}

  std::shared_ptr<grpc::CompletionQueue> queue;  // Null for the main one.
  grpc::ServerContext context;
  Stream stream{&context};
  Request request;
  // If set, runs once the call is over, whether it was finished or cancelled.
  std::function<void()> on_done;

 protected:
  // A tag that keeps the call alive.
  void* Then(EventLoop::Step step = [](bool) {}) {
    return loop_.Then(
        [self = this->shared_from_this(), step = std::move(step)](bool ok) { step(ok); });
  }

 private:
  EventLoop& loop_;
};

template <typename Request, typename Response>
class UnaryCall : public Call<Request, grpc::ServerAsyncResponseWriter<Response>> {
 public:
  using UnaryCall::Call::Call;

  // Call it exactly once.
  void Finish(const absl::StatusOr<Response>& response) {
    if (!response.ok())
      return this->stream.FinishWithError(ToGrpc(response.status()), this->Then());
    this->stream.Finish(*response, grpc::Status::OK, this->Then());
  }
  // The same, for an error.
  void End(const absl::Status& error) { Finish(error); }
};

// Queues messages for a stream, which by itself takes one at a time.
template <typename Request, typename Message, typename Stream = grpc::ServerAsyncWriter<Message>>
class StreamCall : public Call<Request, Stream> {
 public:
  using StreamCall::Call::Call;

  // If set, runs whenever all messages have been written and the stream is still open.
  std::function<void()> on_written;

  void Write(Message message) {
    if (end_) return;
    backlog_ += Weigh(message);
    queue_.push_back(std::move(message));
    if (queue_.size() == 1) Advance();
  }

  // Takes the place of the last message, if that still waits.
  void WriteLatest(Message message) {
    if (!end_ && queue_.size() > 1) {
      backlog_ -= Weigh(queue_.back());
      queue_.pop_back();
    }
    Write(std::move(message));
  }

  // Ends the stream once the queue is written. Only the first call counts.
  void End(const absl::Status& status) {
    if (end_) return;
    end_ = status;
    if (queue_.empty()) Advance();
  }

  // For a stream in both directions: fills `request`.
  void Read(EventLoop::Step then) {
    this->stream.Read(&this->request, this->Then(std::move(then)));
  }

  // About how many bytes wait to be written.
  size_t backlog() const { return backlog_; }

 private:
  static size_t Weigh(const Message& message) { return sizeof(Message) + message.ByteSizeLong(); }

  void Advance() {
    if (!queue_.empty()) {
      this->stream.Write(queue_.front(), this->Then([this](bool ok) { OnWritten(ok); }));
    } else if (end_) {
      this->stream.Finish(ToGrpc(*end_), this->Then());
    } else if (on_written) {
      on_written();
    }
  }

  void OnWritten(bool ok) {
    backlog_ -= Weigh(queue_.front());
    queue_.pop_front();
    if (!ok) {
      queue_.clear();
      backlog_ = 0;
      end_ = absl::CancelledError();
    }
    Advance();
  }

  std::list<Message> queue_;  // The front one is being written.
  size_t backlog_ = 0;
  std::optional<absl::Status> end_;
};

template <typename Request, typename Message>
using DuplexCall = StreamCall<Request, Message, grpc::ServerAsyncReaderWriter<Message, Request>>;

// Hands every call of one method to `handle`, until the server shuts down. `method` is one of the
// service's Request... functions.
template <typename CallType, typename Service, typename Method>
void Accept(EventLoop& loop, Service& service, Method method,
            const std::function<void(const std::shared_ptr<CallType>&)>& handle) {
  const auto call = std::make_shared<CallType>(loop);
  // gRPC may report that a call is over before it reports that the call has come.
  const auto step = [call, steps = std::make_shared<int>(2)](bool = true) {
    if (--*steps == 0 && call->on_done) std::exchange(call->on_done, nullptr)();
  };
  void* const done = loop.Then(step);
  call->context.AsyncNotifyWhenDone(done);
  void* const arrived = loop.Then([=, &loop, &service](bool ok) {
    if (!ok) return loop.Discard(done);
    Accept(loop, service, method, handle);
    handle(call);
    step();
  });
  auto* const queue = loop.queue();
  if constexpr (requires {
                  (service.*method)(&call->context, &call->stream, queue, queue, done);
                }) {
    call->queue = loop.QueueForStream();
    (service.*method)(&call->context, &call->stream, call->queue.get(), queue, arrived);
  } else {
    (service.*method)(&call->context, &call->request, &call->stream, queue, queue, arrived);
  }
}

}  // namespace muster::coordinator
