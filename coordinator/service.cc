#include "coordinator/service.h"

#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "coordinator/coordinator.h"
#include "proto/convert.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/rpc.h"

namespace muster::coordinator {
namespace {

// Lets any thread write to a stream, which by itself takes one write at a time.
template <typename Reactor, typename Message>
class QueuedStream : public Reactor {
 protected:
  enum class Backlog { kKeep, kReplace };

  void Write(Message message, Backlog backlog) {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    if (backlog == Backlog::kReplace && queue_.size() > 1) queue_.pop_back();
    queue_.push_back(std::move(message));
    if (queue_.size() == 1) Advance();
  }

  // Ends the stream once the queue is written. Only the first call counts.
  void End(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    end_ = status;
    if (queue_.empty()) Advance();
  }

 private:
  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    queue_.pop_front();
    if (!ok) {
      queue_.clear();
      end_ = absl::CancelledError();
    }
    Advance();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void Advance() {
    if (!queue_.empty()) {
      this->StartWrite(&queue_.front());
    } else if (end_) {
      this->Finish(ToGrpc(*end_));
    }
  }

  std::mutex mutex_;
  std::deque<Message> queue_;  // The front one is being written.
  std::optional<absl::Status> end_;
};

class MemberStream final
    : public QueuedStream<grpc::ServerBidiReactor<v1::Request, v1::Event>, v1::Event>,
      public MemberLink {
 public:
  explicit MemberStream(Coordinator& coordinator) : coordinator_(coordinator) {
    StartRead(&request_);
  }

  void Send(v1::Event event) override { Write(std::move(event), Backlog::kKeep); }
  void Close(const absl::Status& status) override { End(status); }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return End(absl::OkStatus());
    coordinator_.Receive(*this, request_);
    StartRead(&request_);
  }

  void OnDone() override {
    coordinator_.Detach(*this);
    delete this;
  }

  Coordinator& coordinator_;
  v1::Request request_;
};

class JobStream final : public QueuedStream<grpc::ServerWriteReactor<v1::Job>, v1::Job>,
                        public JobWatcher {
 public:
  JobStream(Coordinator& coordinator, std::string id)
      : coordinator_(coordinator), id_(std::move(id)) {
    if (const absl::Status status = coordinator_.WatchJob(id_, *this); !status.ok()) End(status);
  }

  void OnChange(const v1::Job& job) override {
    Write(job, Backlog::kReplace);
    if (IsFinished(job)) End(absl::OkStatus());
  }

 private:
  void OnDone() override {
    coordinator_.UnwatchJob(id_, *this);
    delete this;
  }

  Coordinator& coordinator_;
  std::string id_;
};

// Reads each chunk when the one before it has been written.
class ModelStream final : public grpc::ServerWriteReactor<v1::ModelChunk> {
 public:
  ModelStream(Coordinator& coordinator, std::string id)
      : coordinator_(coordinator), id_(std::move(id)) {
    WriteFrom(0);
  }

 private:
  void WriteFrom(int64_t offset) {
    chunk_ = coordinator_.ReadModel(id_, offset);
    if (!chunk_.ok() || chunk_->data().empty()) return Finish(ToGrpc(chunk_.status()));
    StartWrite(&*chunk_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    WriteFrom(chunk_->offset() + std::ssize(chunk_->data()));
  }

  void OnDone() override { delete this; }

  Coordinator& coordinator_;
  std::string id_;
  absl::StatusOr<v1::ModelChunk> chunk_;
};

class Service final : public v1::Coordinator::CallbackService {
 public:
  explicit Service(Coordinator& coordinator) : coordinator_(coordinator) {}

 private:
  using Context = grpc::CallbackServerContext;

  template <typename Response>
  static grpc::ServerUnaryReactor* Respond(Context* context, absl::StatusOr<Response> result,
                                           Response* response) {
    if (result.ok()) response->Swap(&*result);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(ToGrpc(result.status()));
    return reactor;
  }

  grpc::ServerBidiReactor<v1::Request, v1::Event>* Attend(Context*) override {
    return new MemberStream(coordinator_);
  }

  grpc::ServerUnaryReactor* ReportExit(Context* context, const v1::ReportExitRequest* request,
                                       v1::ReportExitResponse* response) override {
    coordinator_.ReportExit(*request);
    return Respond<v1::ReportExitResponse>(context, v1::ReportExitResponse(), response);
  }

  grpc::ServerUnaryReactor* SubmitJob(Context* context, const v1::SubmitJobRequest* request,
                                      v1::Job* response) override {
    return Respond(context, coordinator_.SubmitJob(*request), response);
  }

  grpc::ServerWriteReactor<v1::Job>* WatchJob(Context*, const v1::JobRequest* request) override {
    return new JobStream(coordinator_, request->id());
  }

  grpc::ServerUnaryReactor* CancelJob(Context* context, const v1::JobRequest* request,
                                      v1::Job* response) override {
    return Respond(context, coordinator_.CancelJob(request->id()), response);
  }

  grpc::ServerWriteReactor<v1::ModelChunk>* FetchModel(Context*,
                                                       const v1::JobRequest* request) override {
    return new ModelStream(coordinator_, request->id());
  }

  grpc::ServerUnaryReactor* GetStatus(Context* context, const v1::GetStatusRequest*,
                                      v1::ClusterStatus* response) override {
    return Respond<v1::ClusterStatus>(context, coordinator_.GetStatus(), response);
  }

  Coordinator& coordinator_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(Coordinator& coordinator) {
  return std::make_unique<Service>(coordinator);
}

}  // namespace muster::coordinator
