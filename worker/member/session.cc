#include "worker/member/session.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include <absl/strings/str_replace.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/printable.h"
#include "common/status.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/diagnosis.h"
#include "proto/errors.h"
#include "proto/limits.h"
#include "proto/rpc.h"
#include "worker/member/standing_offers.h"

namespace muster {
namespace {

using EventStream = grpc::ClientReaderWriter<v1::Request, v1::Event>;
using Lock = std::unique_lock<std::mutex>;

constexpr std::chrono::seconds kFarewellTime(1);
constexpr absl::Duration kDiagnosisTime = absl::Seconds(1);
// The longest pause between two looks at whether the member is waiting in a call.
constexpr absl::Duration kLongestLook = absl::Milliseconds(250);
// The most that a request's id adds to its size.
constexpr size_t kIdBytes = 11;
// Keeps a server that accepts streams only to end them from being called in a tight loop.
constexpr std::chrono::milliseconds kRetryPause(100);

v1::Process DescribeThisProcess(const MemberOptions& options) {
  char machine[HOST_NAME_MAX + 1] = {};
  gethostname(machine, HOST_NAME_MAX);
  v1::Process process;
  process.set_zone(Printable(options.zone));
  process.set_rack(Printable(options.rack));
  process.set_host(Printable(options.host.empty() ? machine : options.host));
  process.set_pid(getpid());
  process.set_device(options.cuda_device ? v1::DEVICE_KIND_CUDA : v1::DEVICE_KIND_CPU);
  process.set_device_index(options.cuda_device.value_or(0));
  return process;
}

// gRPC names a peer by a URI, such as "ipv4:10.0.0.1:7420" or "ipv6:%5B::1%5D:7420".
absl::StatusOr<Address> ParsePeer(const std::string& uri) {
  return ParseAddress(absl::StrReplaceAll(uri.substr(uri.find(':') + 1),
                                          {{"%5B", "["}, {"%5D", "]"}, {"%25", "%"}}));
}

class GrpcSession final : public Session {
 public:
  GrpcSession(const MemberOptions& options, v1::Registration role)
      : options_(options),
        channel_(OpenChannel(options.coordinator, options.credentials)),
        registration_(std::move(role)) {
    registration_.set_incarnation(options.incarnation);
    *registration_.mutable_process() = DescribeThisProcess(options);
    reader_ = std::jthread([this] { StayConnected(); });
  }

  ~GrpcSession() override { Close(); }

  const MemberOptions& options() const override { return options_; }

  absl::StatusOr<std::string> LocalAddress() override {
    if (!options_.local_address.empty()) return options_.local_address;
    const Lock lock(mutex_);
    MUSTER_ASSIGN_OR_RETURN(const Address peer, ParsePeer(peer_));
    return LocalHostToward(peer);
  }

  absl::StatusOr<std::shared_ptr<Epoch>> NextEpoch(absl::Duration timeout) override {
    Lock lock(mutex_);
    if (!Await(lock, timeout, [this] { return !end_.ok() || epoch_is_new_; })) {
      const absl::Status late = TimedOut("the world to start", timeout);
      lock.unlock();
      return Diagnose(late);
    }
    if (!std::exchange(epoch_is_new_, false)) return end_;
    return epoch_;
  }

  absl::StatusOr<std::vector<std::string>> Call(const Epoch& epoch, v1::Request request,
                                                absl::Duration timeout) override {
    Lock lock(mutex_);
    const bool outlasts_epoch = request.has_ready() || request.has_checkpoint();
    const auto called_off = [&] { return !end_.ok() || (epoch.ended() && !outlasts_epoch); };
    request.set_epoch(epoch.start().epoch());
    // The coordinator would end the stream, and with it the membership.
    if (request.ByteSizeLong() + kIdBytes > kMaxRequestBytes) {
      return InvalidArgument("a request to the coordinator has at most %d bytes", kMaxRequestBytes);
    }
    if (!called_off()) offers_.Note(request);
    std::optional<v1::Reply> reply = Ask(lock, request, timeout, called_off);

    if (reply && !reply->has_error()) {
      auto& values = *reply->mutable_values();
      return std::vector(std::move_iterator(values.begin()), std::move_iterator(values.end()));
    }
    // A request that crossed the epoch's end is refused as stale, which would hide the cause.
    if (!outlasts_epoch) MUSTER_RETURN_IF_ERROR(epoch.status());
    if (reply) return FromProto(reply->error());
    if (!called_off()) return TimedOut("the other members", timeout);
    return end_.ok() ? absl::AbortedError("the epoch is over") : end_;
  }

  absl::Status Diagnose(const absl::Status& timeout) override {
    Lock lock(mutex_);
    v1::Request request;
    request.mutable_diagnose();
    if (epoch_ && !epoch_->ended()) {
      request.set_epoch(epoch_->start().epoch());
      *request.mutable_activity() = epoch_->activity().Current();
    }
    const std::optional<v1::Reply> reply =
        Ask(lock, request, kDiagnosisTime, [this] { return !welcomed_; });
    const std::optional<Diagnosis> diagnosis = reply ? DiagnosisIn(reply->values()) : std::nullopt;
    if (!diagnosis) return timeout;
    return Error(timeout.code(), "%s; stuck in %s", timeout.message(), diagnosis->description);
  }

  void Close() override {
    Lock lock(mutex_);
    End(absl::CancelledError("the member has left"));
    if (welcomed_) {
      v1::Request farewell;
      farewell.mutable_leave();
      Enqueue(farewell);
      changed_.wait_for(lock, kFarewellTime, [this] { return !welcomed_; });
    }
    if (context_) context_->TryCancel();
  }

 private:
  struct PendingCall {
    const v1::Request* request;
    std::optional<v1::Reply> reply;
  };

  // The reader's thread.
  void StayConnected() {
    Lock lock(mutex_);
    while (end_.ok()) {
      PrepareMemberStream(context_.emplace());
      lock.unlock();
      const absl::Status status = Attend();
      lock.lock();
      context_.reset();
      if (!status.ok() && !absl::IsUnavailable(status) && !absl::IsCancelled(status)) End(status);
      if (end_.ok()) Log("lost the coordinator, and will keep trying: %s", status.message());
      changed_.wait_for(lock, kRetryPause, [this] { return !end_.ok(); });
    }
  }

  // One stream, from its registration to its end.
  absl::Status Attend() {
    const auto closed = [this] {
      const Lock lock(mutex_);
      return !end_.ok();
    };
    if (!Reconnect(channel_, options_.coordinator, options_.credentials, closed)) {
      return absl::CancelledError();
    }
    v1::Coordinator::Stub stub(channel_);
    const std::unique_ptr<EventStream> stream = stub.Attend(&*context_);
    v1::Request request;
    *request.mutable_registration() = registration_;
    v1::Event event;
    if (stream->Write(request) && stream->Read(&event)) {
      const std::chrono::milliseconds interval(event.welcome().heartbeat_interval_ms());
      OnWelcome();
      const std::jthread writer([&] { WriteRequests(*stream, interval); });
      while (stream->Read(&event)) OnEvent(event);
      OnStreamEnd();
    }
    return FromGrpc(stream->Finish());
  }

  // The writer's thread.
  void WriteRequests(EventStream& stream, std::chrono::milliseconds heartbeat_interval) {
    // Often enough for a peer that times out to find this member's wait reported.
    const Duration look_interval = absl::ToChronoNanoseconds(
        std::clamp(std::min(options_.timeout / 4, absl::FromChrono(heartbeat_interval)),
                   absl::Milliseconds(1), kLongestLook));
    Instant next_look = Now() + look_interval;
    Instant next_heartbeat = Now() + heartbeat_interval;
    Lock lock(mutex_);
    while (true) {
      sendable_.wait_until(lock, std::min(next_look, next_heartbeat),
                           [&] { return !welcomed_ || !outbox_.empty(); });
      if (!welcomed_) return;
      const Instant now = Now();
      if (now >= next_look) {
        next_look = now + look_interval;
        ReportActivity(/*always=*/next_look >= next_heartbeat);
      }
      if (outbox_.empty() && now < next_heartbeat) continue;
      next_heartbeat = now + heartbeat_interval;
      v1::Request request;  // Left empty, it is a heartbeat.
      if (!outbox_.empty()) {
        request = std::move(outbox_.front());
        outbox_.pop_front();
      }
      lock.unlock();
      if (!stream.Write(request)) return;
      lock.lock();
    }
  }

  void OnWelcome() {
    Log("connected to the coordinator at %s", options_.coordinator.ToString());
    const Lock lock(mutex_);
    registration_.set_resume(true);
    peer_ = context_->peer();
    welcomed_ = true;
    for (v1::Request& offer : offers_.All()) Enqueue(std::move(offer));
    for (const auto& [id, call] : pending_) Enqueue(*call->request);
  }

  void OnEvent(v1::Event& event) {
    const Lock lock(mutex_);
    const uint64_t current = epoch_ ? epoch_->start().epoch() : 0;
    if (event.has_reply()) {
      const auto call = pending_.find(event.reply().id());
      if (call != pending_.end()) call->second->reply = std::move(*event.mutable_reply());
    } else if (event.has_epoch_start() && event.epoch_start().epoch() != current && end_.ok()) {
      epoch_ = std::make_shared<Epoch>(event.epoch_start());
      epoch_is_new_ = true;
      offers_ = {};
    } else if (event.has_task() && epoch_) {
      epoch_->Assign(std::move(*event.mutable_task()));
    } else if (event.has_epoch_end() && epoch_ && event.epoch_end().epoch() == current) {
      epoch_->End(FromProto(event.epoch_end().cause()));
    }
    changed_.notify_all();
  }

  void OnStreamEnd() {
    const Lock lock(mutex_);
    welcomed_ = false;
    outbox_.clear();
    sendable_.notify_one();
    changed_.notify_all();
  }

  // The rest need mutex_.

  // Sends the request, again on every new stream, and waits for its reply.
  template <typename Condition>
  std::optional<v1::Reply> Ask(Lock& lock, v1::Request& request, absl::Duration timeout,
                               const Condition& called_off) {
    if (called_off()) return std::nullopt;
    request.set_id(++last_request_id_);
    PendingCall call = {.request = &request};
    pending_[request.id()] = &call;
    Enqueue(request);
    Await(lock, timeout, [&] { return call.reply || called_off(); });
    pending_.erase(request.id());
    return std::move(call.reply);
  }

  void ReportActivity(bool always) {
    if (!epoch_ || epoch_->ended()) return;
    std::optional<v1::Activity> activity = epoch_->activity().Look(always);
    if (!activity) return;
    v1::Request request;
    request.set_epoch(epoch_->start().epoch());
    *request.mutable_activity() = *std::move(activity);
    Enqueue(std::move(request));
  }

  void Enqueue(v1::Request request) {
    if (!welcomed_) return;
    outbox_.push_back(std::move(request));
    sendable_.notify_one();
  }

  void End(const absl::Status& cause) {
    end_.Update(cause);
    if (epoch_) epoch_->End(end_);
    changed_.notify_all();
  }

  template <typename Condition>
  bool Await(Lock& lock, absl::Duration timeout, const Condition& condition) {
    timeout = std::min(timeout, absl::FromChrono(kForever));
    return changed_.wait_for(lock, absl::ToChronoNanoseconds(timeout), condition);
  }

  absl::Status TimedOut(std::string_view awaited, absl::Duration timeout) const {
    const std::string coordinator = "the coordinator at " + options_.coordinator.ToString();
    return Error(absl::StatusCode::kDeadlineExceeded, "waited %s for %s",
                 absl::FormatDuration(timeout), welcomed_ ? awaited : coordinator);
  }

  const MemberOptions options_;
  // These two are the reader's alone.
  std::shared_ptr<grpc::Channel> channel_;
  v1::Registration registration_;

  std::mutex mutex_;
  std::condition_variable changed_;   // Wakes callers.
  std::condition_variable sendable_;  // Wakes the writer.
  absl::Status end_;                  // Not OK once the session is over.
  std::optional<grpc::ClientContext> context_;
  bool welcomed_ = false;  // On the current stream.
  std::string peer_;
  std::deque<v1::Request> outbox_;
  uint64_t last_request_id_ = 0;
  std::map<uint64_t, PendingCall*> pending_;
  StandingOffers offers_;
  std::shared_ptr<Epoch> epoch_;
  bool epoch_is_new_ = false;

  std::jthread reader_;  // Last, so that it is joined first.
};

}  // namespace

std::unique_ptr<Session> Session::Open(const MemberOptions& options, v1::Registration role) {
  return std::make_unique<GrpcSession>(options, std::move(role));
}

}  // namespace muster
