#include "client/cluster_client.h"

#include <chrono>
#include <thread>

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include "common/clock.h"
#include "common/status.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/rpc.h"

namespace muster {
namespace {

using Stub = v1::Coordinator::Stub;

constexpr std::chrono::seconds kConnectTime(3);
constexpr std::chrono::seconds kCallTime(30);
constexpr std::chrono::seconds kRestartTime(60);
constexpr std::chrono::milliseconds kRetryPause(100);

std::chrono::system_clock::time_point After(Duration duration) {
  return std::chrono::system_clock::now() + duration;
}

template <typename Request, typename Response>
absl::Status CallUnary(const std::shared_ptr<grpc::Channel>& channel,
                       grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                    Response*),
                       const Request& request, Response& response, Duration timeout = kCallTime) {
  grpc::ClientContext context;
  context.set_deadline(After(timeout));
  Stub stub(channel);
  return FromGrpc((stub.*method)(&context, request, &response));
}

v1::JobRequest RequestFor(const std::string& id) {
  v1::JobRequest request;
  request.set_id(id);
  return request;
}

}  // namespace

ClusterClient::ClusterClient(const Address& address)
    : address_(address), channel_(OpenChannel(address)) {}

absl::StatusOr<ClusterClient> ClusterClient::Connect(const std::string& address) {
  MUSTER_ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
  ClusterClient client(parsed);
  if (client.channel_->WaitForConnected(After(kConnectTime))) return client;
  return Error(absl::StatusCode::kUnavailable, "no coordinator answers at %s", address);
}

absl::Status ClusterClient::Retry(const std::function<absl::Status()>& call) const {
  Instant give_up = Now() + kRestartTime;
  while (true) {
    const Instant start = Now();
    absl::Status status = call();
    if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
    // A stream that lasted for a while had reached the coordinator, so this is a new outage.
    if (Now() - start > kConnectTime) give_up = Now() + kRestartTime;
    std::this_thread::sleep_for(kRetryPause);
    if (Now() > give_up || !channel_->WaitForConnected(After(give_up - Now()))) {
      return Annotate(status, "lost the coordinator at " + address_.ToString());
    }
  }
}

absl::StatusOr<std::string> ClusterClient::Submit(const v1::JobSpec& spec) const {
  v1::SubmitJobRequest request;
  request.set_id(NewJobId());
  *request.mutable_spec() = spec;
  v1::Job job;
  MUSTER_RETURN_IF_ERROR(
      Retry([&] { return CallUnary(channel_, &Stub::SubmitJob, request, job); }));
  return job.id();
}

absl::StatusOr<v1::Job> ClusterClient::Watch(
    const std::string& id, const std::function<void(const v1::Job&)>& on_change) const {
  v1::Job job;
  MUSTER_RETURN_IF_ERROR(Retry([&] {
    Stub stub(channel_);
    grpc::ClientContext context;
    const auto stream = stub.WatchJob(&context, RequestFor(id));
    while (stream->Read(&job)) on_change(job);
    return FromGrpc(stream->Finish());
  }));
  return job;
}

absl::StatusOr<v1::Job> ClusterClient::Cancel(const std::string& id) const {
  v1::Job job;
  MUSTER_RETURN_IF_ERROR(
      Retry([&] { return CallUnary(channel_, &Stub::CancelJob, RequestFor(id), job); }));
  return job;
}

absl::StatusOr<std::string> ClusterClient::FetchModel(const std::string& id) const {
  std::string model;
  MUSTER_RETURN_IF_ERROR(Retry([&] {
    Stub stub(channel_);
    grpc::ClientContext context;
    const auto stream = stub.FetchModel(&context, RequestFor(id));
    model.clear();
    for (v1::ModelChunk chunk; stream->Read(&chunk);) model += chunk.data();
    return FromGrpc(stream->Finish());
  }));
  return model;
}

absl::StatusOr<v1::ClusterStatus> ClusterClient::GetStatus() const {
  v1::ClusterStatus status;
  MUSTER_RETURN_IF_ERROR(
      Retry([&] { return CallUnary(channel_, &Stub::GetStatus, v1::GetStatusRequest(), status); }));
  return status;
}

void ReportExit(const Address& coordinator, Incarnation incarnation, const std::string& cause) {
  v1::ReportExitRequest request;
  request.set_incarnation(incarnation);
  request.set_cause(cause);
  v1::ReportExitResponse response;
  // If the report is lost, the worker's lease runs out instead.
  CallUnary(OpenChannel(coordinator), &Stub::ReportExit, request, response, kConnectTime)
      .IgnoreError();
}

}  // namespace muster
