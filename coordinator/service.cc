#include "coordinator/service.h"

#include <utility>

#include <grpc/health/v1/health.grpc.pb.h>
#include <grpcpp/server_builder.h>

#include "common/status.h"
#include "coordinator/calls.h"
#include "coordinator/coordinator.h"
#include "proto/convert.h"
#include "proto/coordinator.grpc.pb.h"

namespace muster::coordinator {
namespace {

namespace health = grpc::health::v1;

using Api = v1::Coordinator::AsyncService;
using MemberCall = DuplexCall<v1::Request, v1::Event>;
using JobCall = StreamCall<v1::JobRequest, v1::Job>;
using ModelCall = StreamCall<v1::JobRequest, v1::ModelChunk>;
using HealthCall = StreamCall<health::HealthCheckRequest, health::HealthCheckResponse>;

// Lives for as long as it reads.
class MemberStream final : public MemberLink, public std::enable_shared_from_this<MemberStream> {
 public:
  MemberStream(Coordinator& coordinator, std::shared_ptr<MemberCall> call)
      : coordinator_(coordinator), call_(std::move(call)) {}

  void Send(v1::Event event) override { call_->Write(std::move(event)); }
  void Close(const absl::Status& status) override { call_->End(status); }

  void Read() {
    call_->Read([this, self = shared_from_this()](bool ok) {
      if (!ok) {
        coordinator_.Detach(*this);
        return call_->End(absl::OkStatus());
      }
      coordinator_.Receive(*this, call_->request);
      Read();
    });
  }

 private:
  Coordinator& coordinator_;
  std::shared_ptr<MemberCall> call_;
};

class JobStream final : public JobWatcher {
 public:
  explicit JobStream(JobCall& call) : call_(call) {}

  void OnChange(const v1::Job& job) override {
    call_.WriteLatest(job);
    if (IsFinished(job)) call_.End(absl::OkStatus());
  }

 private:
  JobCall& call_;
};

void WatchJob(Coordinator& coordinator, JobCall& call) {
  const auto watcher = std::make_shared<JobStream>(call);
  const absl::Status status = coordinator.WatchJob(call.request.id(), *watcher);
  if (!status.ok()) return call.End(status);
  call.on_done = [&, watcher] { coordinator.UnwatchJob(call.request.id(), *watcher); };
}

// Reads each chunk when the one before it has been written.
void FetchModel(Coordinator& coordinator, ModelCall& call) {
  call.on_written = [&, offset = int64_t{0}]() mutable {
    absl::StatusOr<v1::ModelChunk> chunk = coordinator.ReadModel(call.request.id(), offset);
    if (!chunk.ok() || chunk->data().empty()) return call.End(chunk.status());
    offset += std::ssize(chunk->data());
    call.Write(*std::move(chunk));
  };
  call.on_written();
}

health::HealthCheckResponse HealthOf(const std::string& service) {
  const bool known = service.empty() || service == v1::Coordinator::service_full_name();
  health::HealthCheckResponse response;
  response.set_status(known ? response.SERVING : response.SERVICE_UNKNOWN);
  return response;
}

template <typename Request, typename Response>
Done<Response> Finisher(const std::shared_ptr<UnaryCall<Request, Response>>& call) {
  return [call](const absl::StatusOr<Response>& response) { call->Finish(response); };
}

class GrpcServices final : public Services {
 public:
  GrpcServices(grpc::ServerBuilder& builder, Coordinator& coordinator, EventLoop& loop)
      : core_(coordinator), loop_(loop) {
    builder.RegisterService(&api_).RegisterService(&health_);
  }

  void AcceptCalls() override {
    AcceptMembers();
    AcceptJobs();
    AcceptWorlds();
    AcceptHealthChecks();
  }

 private:
  template <typename Base, typename Request, typename Response>
  using UnaryMethod = void (Base::*)(grpc::ServerContext*, Request*,
                                     grpc::ServerAsyncResponseWriter<Response>*,
                                     grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*);

  // `handle` takes the call, and sees to it that it is finished.
  template <typename Base, typename Request, typename Response>
  void Later(UnaryMethod<Base, Request, Response> method, auto handle) {
    Accept<UnaryCall<Request, Response>>(loop_, api_, method, std::move(handle));
  }

  // `respond` takes the request, and returns the response or an error.
  void AtOnce(auto method, auto respond) {
    Later(method, [=](const auto& call) { call->Finish(respond(call->request)); });
  }

  void AcceptMembers() {
    Accept<MemberCall>(loop_, api_, &Api::RequestAttend, [this](const auto& call) {
      std::make_shared<MemberStream>(core_, call)->Read();
    });
    AtOnce(&Api::RequestReportExit, [this](const auto& request) {
      core_.ReportExit(request);
      return v1::ReportExitResponse();
    });
    AtOnce(&Api::RequestGetStatus, [this](const auto&) { return core_.GetStatus(); });
  }

  void AcceptJobs() {
    AtOnce(&Api::RequestSubmitJob,
           [this](const auto& request) { return core_.SubmitJob(request); });
    AtOnce(&Api::RequestCancelJob, [this](const auto& job) { return core_.CancelJob(job.id()); });
    Accept<JobCall>(loop_, api_, &Api::RequestWatchJob,
                    [this](const auto& call) { WatchJob(core_, *call); });
    Accept<ModelCall>(loop_, api_, &Api::RequestFetchModel,
                      [this](const auto& call) { FetchModel(core_, *call); });
  }

  void AcceptWorlds() {
    Later(&Api::RequestCreateWorld,
          [this](const auto& call) { core_.CreateWorld(call->request, Finisher(call)); });
    AtOnce(&Api::RequestGetWorld,
           [this](const auto& request) { return core_.GetWorld(request.world()); });
    AtOnce(&Api::RequestDestroyWorld,
           [this](const auto& request) -> absl::StatusOr<v1::DestroyResponse> {
             MUSTER_RETURN_IF_ERROR(core_.DestroyWorld(request.world()));
             return v1::DestroyResponse();
           });
    AtOnce(&Api::RequestCreateGroups,
           [this](const auto& request) { return core_.CreateGroups(request); });
    Later(&Api::RequestDestroyGroup,
          [this](const auto& call) { core_.DestroyGroup(call->request, Finisher(call)); });
    AtOnce(&Api::RequestLookUpRank,
           [this](const auto& request) { return core_.LookUpRank(request); });
    Later(&Api::RequestRunCollective,
          [this](const auto& call) { core_.RunCollective(call->request, Finisher(call)); });
    Later(&Api::RequestCheck, [this](const auto& call) {
      call->on_done = [this, world = core_.Check(call->request, Finisher(call))] {
        core_.DestroyWorld(world).IgnoreError();
      };
    });
  }

  // gRPC's own health service would bring back the callback API's threads.
  void AcceptHealthChecks() {
    using Health = health::Health::AsyncService;
    Accept<UnaryCall<health::HealthCheckRequest, health::HealthCheckResponse>>(
        loop_, health_, &Health::RequestCheck, [](const auto& call) {
          const health::HealthCheckResponse response = HealthOf(call->request.service());
          if (response.status() == response.SERVING) return call->Finish(response);
          call->Finish(absl::NotFoundError("there is no such service"));
        });
    Accept<HealthCall>(loop_, health_, &Health::RequestWatch,
                       [](const auto& call) { call->Write(HealthOf(call->request.service())); });
  }

  Coordinator& core_;
  EventLoop& loop_;
  Api api_;
  health::Health::AsyncService health_;
};

}  // namespace

std::unique_ptr<Services> Services::Register(grpc::ServerBuilder& builder, Coordinator& coordinator,
                                             EventLoop& loop) {
  return std::make_unique<GrpcServices>(builder, coordinator, loop);
}

}  // namespace muster::coordinator
