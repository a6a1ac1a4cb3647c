#include "worker/member/watched_communicator.h"

#include <utility>

#include "common/status.h"
#include "proto/errors.h"
#include "worker/member/epoch_reports.h"

namespace muster {
namespace {

// A dead process's stream breaks together with its other connections, so its loss shows at once.
constexpr absl::Duration kVerdictTime = absl::Seconds(1);

class WatchedCommunicator final : public Communicator {
 public:
  WatchedCommunicator(std::unique_ptr<Communicator> backend, std::string name, const Group& group,
                      Session& session, Epoch& epoch)
      : backend_(std::move(backend)),
        session_(session),
        epoch_(epoch),
        subject_(epoch.activity(), std::move(name), group.ranks(), group.rank()) {}

  Communicator& backend() { return *backend_; }
  int rank() const override { return backend_->rank(); }
  int size() const override { return backend_->size(); }
  Memory memory() const override { return backend_->memory(); }

  absl::Status AllReduce(const void* send, void* receive, size_t count, DataType type, ReduceOp op,
                         Stream stream) override {
    Begin(Collective::kAllReduce);
    return Count(backend_->AllReduce(send, receive, count, type, op, stream));
  }
  absl::Status Reduce(const void* send, void* receive, size_t count, DataType type, ReduceOp op,
                      int root, Stream stream) override {
    Begin(Collective::kReduce);
    return Count(backend_->Reduce(send, receive, count, type, op, root, stream));
  }
  absl::Status ReduceScatter(const void* send, void* receive, std::span<const size_t> counts,
                             DataType type, ReduceOp op, Stream stream) override {
    Begin(Collective::kReduceScatter);
    return Count(backend_->ReduceScatter(send, receive, counts, type, op, stream));
  }
  absl::Status AllGather(const void* send, void* receive, std::span<const size_t> counts,
                         DataType type, Stream stream) override {
    Begin(Collective::kAllGather);
    return Count(backend_->AllGather(send, receive, counts, type, stream));
  }
  absl::Status Broadcast(void* buffer, size_t count, DataType type, int root,
                         Stream stream) override {
    Begin(Collective::kBroadcast);
    return Count(backend_->Broadcast(buffer, count, type, root, stream));
  }
  absl::Status AllToAll(const void* send, void* receive, size_t count, DataType type,
                        Stream stream) override {
    Begin(Collective::kAllToAll);
    return Count(backend_->AllToAll(send, receive, count, type, stream));
  }
  absl::Status Barrier(Stream stream) override {
    Begin(Collective::kBarrier);
    return Count(backend_->Barrier(stream));
  }

  absl::Status Send(const void* send, size_t count, DataType type, int to, Stream stream) override {
    subject_.BeginTransfer(to);
    return End(backend_->Send(send, count, type, to, stream));
  }
  absl::Status Receive(void* receive, size_t count, DataType type, int from,
                       Stream stream) override {
    subject_.BeginTransfer(from);
    return End(backend_->Receive(receive, count, type, from, stream));
  }
  absl::Status SendReceive(const void* send, size_t send_count, int to, void* receive,
                           size_t receive_count, int from, DataType type, Stream stream) override {
    subject_.BeginTransfer(from);
    return End(
        backend_->SendReceive(send, send_count, to, receive, receive_count, from, type, stream));
  }

  absl::Status Wait(Stream stream) override {
    subject_.BeginAgain();
    return End(backend_->Wait(stream));
  }
  void Abort(absl::Status reason) override { backend_->Abort(std::move(reason)); }

 private:
  void Begin(Collective kind) { subject_.BeginCollective(kind, collectives_ + 1); }

  absl::Status Count(absl::Status outcome) {
    if (outcome.ok()) ++collectives_;
    return End(std::move(outcome));
  }

  absl::Status End(absl::Status outcome) {
    if (outcome.ok() || !BlamesPeer(outcome)) {
      subject_.End();
      return outcome;
    }
    MUSTER_RETURN_IF_ERROR(epoch_.status());
    if (failure_.ok()) failure_ = Explain(Annotate(outcome, subject_.name()), session_, epoch_);
    return failure_;
  }

  const std::unique_ptr<Communicator> backend_;
  Session& session_;
  Epoch& epoch_;
  ActivityTracker::Subject subject_;
  uint64_t collectives_ = 0;
  absl::Status failure_;
};

}  // namespace

std::unique_ptr<Communicator> Watch(std::unique_ptr<Communicator> backend, std::string name,
                                    const Group& group, Session& session, Epoch& epoch) {
  return std::make_unique<WatchedCommunicator>(std::move(backend), std::move(name), group, session,
                                               epoch);
}

Communicator& BackendOf(Communicator& watched) {
  return static_cast<WatchedCommunicator&>(watched).backend();
}

absl::Status Explain(const absl::Status& error, Session& session, Epoch& epoch) {
  if (absl::IsUnavailable(error) && ReportFailure(session, epoch, error, kVerdictTime).ok()) {
    epoch.AwaitEnd(kVerdictTime).IgnoreError();
  }
  MUSTER_RETURN_IF_ERROR(epoch.status());
  return absl::IsDeadlineExceeded(error) ? session.Diagnose(error) : error;
}

}  // namespace muster
