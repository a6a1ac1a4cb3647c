#include "client/cluster/cluster_client.h"

#include <chrono>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include <google/protobuf/empty.pb.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>

#include "common/status.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/rpc.h"

namespace muster {
namespace {

using Stub = v1::Coordinator::Stub;

constexpr std::chrono::seconds kConnectTime(3);
constexpr std::chrono::seconds kCallTime(30);
// For a call that workers carry out. They have deadlines of their own, and leases.
constexpr std::chrono::hours kTaskTime(24);
constexpr std::chrono::seconds kRestartTime(60);
// A job goes on through an outage, and its watcher still wants the model.
constexpr std::chrono::hours kWatchTime(24);
constexpr std::chrono::milliseconds kRetryPause(100);

std::chrono::system_clock::time_point After(Duration duration) {
  return std::chrono::system_clock::now() + duration;
}

auto CancelOn(const std::stop_token& stop, grpc::ClientContext& context) {
  return std::stop_callback(stop, [&context] { context.TryCancel(); });
}

template <typename Request, typename Response>
absl::Status CallUnary(const std::shared_ptr<grpc::Channel>& channel,
                       grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                    Response*),
                       const Request& request, Response& response, Duration timeout,
                       const std::stop_token& stop = {}) {
  grpc::ClientContext context;
  const auto cancel = CancelOn(stop, context);
  context.set_deadline(After(timeout));
  Stub stub(channel);
  return FromGrpc((stub.*method)(&context, request, &response));
}

v1::JobRequest RequestFor(const std::string& id) {
  v1::JobRequest request;
  request.set_id(id);
  return request;
}

v1::WorldRequest RequestForWorld(const std::string& name) {
  v1::WorldRequest request;
  request.set_world(name);
  return request;
}

}  // namespace

class ClusterClient::Connection {
 public:
  Connection(Address address, Credentials credentials)
      : address_(std::move(address)), credentials_(std::move(credentials)) {}

  const Address& address() const { return address_; }

  std::shared_ptr<grpc::Channel> channel() const {
    const std::lock_guard lock(mutex_);
    return channel_;
  }

  // As Reconnect. Calls that are under way keep the channel that they have.
  bool Restore(const std::function<bool()>& give_up) {
    std::shared_ptr<grpc::Channel> restored = channel();
    if (!Reconnect(restored, address_, credentials_, give_up)) return false;
    const std::lock_guard lock(mutex_);
    channel_.swap(restored);
    return true;
  }

 private:
  const Address address_;
  const Credentials credentials_;
  mutable std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_ = OpenChannel(address_, credentials_);
};

ClusterClient::ClusterClient(const Address& address, const Credentials& credentials)
    : connection_(std::make_shared<Connection>(address, credentials)) {}

absl::StatusOr<ClusterClient> ClusterClient::Connect(const Contact& contact) {
  MUSTER_ASSIGN_OR_RETURN(const Address address, contact.Check());
  ClusterClient client(address, contact.credentials);
  if (!client.connection_->channel()->WaitForConnected(After(kConnectTime))) {
    return Error(absl::StatusCode::kUnavailable, "no coordinator answers at %s%s", contact.address,
                 contact.credentials.tls_ca.empty()
                     ? " (one that serves TLS needs --tls-ca)"
                     : ", or TLS failed: check the host's name, --tls-ca and --tls-cert");
  }
  // In a call, this refusal would pass for an outage.
  MUSTER_RETURN_IF_ERROR(ChooseToken(contact.credentials, address).status());
  return client;
}

ClusterClient ClusterClient::StoppedBy(std::stop_token stop) const {
  ClusterClient client = *this;
  client.stop_ = std::move(stop);
  return client;
}

absl::Status ClusterClient::Retry(Duration patience,
                                  const std::function<absl::Status()>& call) const {
  Instant give_up = Now() + patience;
  while (true) {
    const Instant start = Now();
    absl::Status status = call();
    if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
    // A stream that lasted for a while had reached the coordinator, so this is a new outage.
    if (Now() - start > kConnectTime) give_up = Now() + patience;
    std::this_thread::sleep_for(kRetryPause);
    const auto too_late = [&] { return Now() > give_up || stop_.stop_requested(); };
    if (too_late() || !connection_->Restore(too_late)) {
      if (stop_.stop_requested()) return absl::CancelledError("the call was stopped");
      return Annotate(status, "lost the coordinator at " + connection_->address().ToString());
    }
  }
}

template <typename Response>
absl::StatusOr<Response> ClusterClient::Call(auto method, const auto& request,
                                             Duration timeout) const {
  Response response;
  MUSTER_RETURN_IF_ERROR(Retry(kRestartTime, [&] {
    return CallUnary(connection_->channel(), method, request, response, timeout, stop_);
  }));
  return response;
}

absl::Status ClusterClient::CheckHealth() const {
  // An empty request asks about the whole server, and a coordinator that answers is serving.
  using google::protobuf::Empty;
  const Empty request;
  Empty response;
  grpc::ClientContext context;
  context.set_deadline(After(kConnectTime));
  std::promise<grpc::Status> answer;
  grpc::TemplatedGenericStub<Empty, Empty> stub(connection_->channel());
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [&](const grpc::Status& status) { answer.set_value(status); });
  return Annotate(FromGrpc(answer.get_future().get()),
                  "the coordinator at " + connection_->address().ToString() + " is not serving");
}

absl::StatusOr<v1::Job> ClusterClient::FindOrSubmit(const v1::JobSpec& spec) const {
  v1::SubmitJobRequest request;
  request.set_id(NewJobId());
  *request.mutable_spec() = spec;
  return Call<v1::Job>(&Stub::SubmitJob, request, kCallTime);
}

absl::StatusOr<std::string> ClusterClient::Submit(const v1::JobSpec& spec) const {
  MUSTER_ASSIGN_OR_RETURN(const v1::Job job, FindOrSubmit(spec));
  return job.id();
}

absl::StatusOr<v1::Job> ClusterClient::Watch(
    const std::string& id, const std::function<void(const v1::Job&)>& on_change) const {
  v1::Job job;
  MUSTER_RETURN_IF_ERROR(Retry(kWatchTime, [&] {
    Stub stub(connection_->channel());
    grpc::ClientContext context;
    const auto cancel = CancelOn(stop_, context);
    const auto stream = stub.WatchJob(&context, RequestFor(id));
    while (stream->Read(&job)) on_change(job);
    absl::Status status = FromGrpc(stream->Finish());
    if (absl::IsUnavailable(status) && !job.id().empty()) {
      job.set_waiting_for("the coordinator, which does not answer");
      on_change(job);
    }
    return status;
  }));
  return job;
}

absl::StatusOr<v1::Job> ClusterClient::Cancel(const std::string& id) const {
  return Call<v1::Job>(&Stub::CancelJob, RequestFor(id), kCallTime);
}

absl::StatusOr<std::string> ClusterClient::FetchModel(const std::string& id) const {
  std::string model;
  MUSTER_RETURN_IF_ERROR(Retry(kRestartTime, [&] {
    Stub stub(connection_->channel());
    grpc::ClientContext context;
    const auto cancel = CancelOn(stop_, context);
    const auto stream = stub.FetchModel(&context, RequestFor(id));
    model.clear();
    for (v1::ModelChunk chunk; stream->Read(&chunk);) model += chunk.data();
    return FromGrpc(stream->Finish());
  }));
  return model;
}

absl::StatusOr<v1::ClusterStatus> ClusterClient::GetStatus() const {
  return Call<v1::ClusterStatus>(&Stub::GetStatus, v1::GetStatusRequest(), kCallTime);
}

absl::StatusOr<v1::ClusterStatus::World> ClusterClient::CreateWorld(
    const v1::CreateWorldRequest& request) const {
  return Call<v1::ClusterStatus::World>(&Stub::CreateWorld, request, kTaskTime);
}

absl::StatusOr<v1::ClusterStatus::World> ClusterClient::GetWorld(const std::string& name) const {
  return Call<v1::ClusterStatus::World>(&Stub::GetWorld, RequestForWorld(name), kCallTime);
}

absl::Status ClusterClient::DestroyWorld(const std::string& name) const {
  return Call<v1::DestroyResponse>(&Stub::DestroyWorld, RequestForWorld(name), kCallTime).status();
}

absl::StatusOr<v1::CreateGroupsResponse> ClusterClient::CreateGroups(
    const v1::CreateGroupsRequest& request) const {
  return Call<v1::CreateGroupsResponse>(&Stub::CreateGroups, request, kCallTime);
}

absl::Status ClusterClient::DestroyGroup(const v1::GroupRequest& request) const {
  return Call<v1::DestroyResponse>(&Stub::DestroyGroup, request, kTaskTime).status();
}

absl::StatusOr<v1::RankInfo> ClusterClient::LookUpRank(const v1::LookUpRankRequest& request) const {
  return Call<v1::RankInfo>(&Stub::LookUpRank, request, kCallTime);
}

absl::StatusOr<v1::RunCollectiveResponse> ClusterClient::RunCollective(
    const v1::RunCollectiveRequest& request) const {
  return Call<v1::RunCollectiveResponse>(&Stub::RunCollective, request, kTaskTime);
}

absl::StatusOr<v1::CheckResponse> ClusterClient::Check(const v1::CheckRequest& request) const {
  return Call<v1::CheckResponse>(&Stub::Check, request, kTaskTime);
}

void ReportExit(const Address& coordinator, const Credentials& credentials, Incarnation incarnation,
                const std::string& cause) {
  v1::ReportExitRequest request;
  request.set_incarnation(incarnation);
  request.set_cause(cause);
  v1::ReportExitResponse response;
  // If the report is lost, the worker's lease runs out instead.
  CallUnary(OpenChannel(coordinator, credentials), &Stub::ReportExit, request, response,
            kConnectTime)
      .IgnoreError();
}

}  // namespace muster
