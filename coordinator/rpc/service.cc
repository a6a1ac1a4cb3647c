#include "coordinator/rpc/service.h"

#include <utility>

#include <grpc/health/v1/health.grpc.pb.h>
#include <grpc/reflection/v1alpha/reflection.grpc.pb.h>
#include <grpcpp/server_builder.h>

#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/rpc/calls.h"
#include "coordinator/rpc/reflection.h"
#include "coordinator/security/access.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

namespace health = grpc::health::v1;

using Api = v1::Coordinator::AsyncService;
using MemberCall = DuplexCall<v1::Request, v1::Event>;
using JobCall = StreamCall<v1::JobRequest, v1::Job>;
using ModelCall = StreamCall<v1::JobRequest, v1::ModelChunk>;
using StatusCall = UnaryCall<v1::GetStatusRequest, v1::ClusterStatus>;
using ReflectionCall =
    DuplexCall<reflection::ServerReflectionRequest, reflection::ServerReflectionResponse>;
using HealthCall = StreamCall<health::HealthCheckRequest, health::HealthCheckResponse>;

// Expires when its token is withdrawn or changed.
using Pass = std::weak_ptr<const Grant>;

// The rules for calls.
constexpr auto kAnyToken = [](const Grant&, const auto&) { return absl::OkStatus(); };
constexpr auto kWorker = [](const Grant& grant, const auto&) { return grant.MayWork(); };
constexpr auto kViewer = [](const Grant& grant, const auto&) { return grant.MayGetStatus(); };
constexpr auto kClusterAdmin = [](const Grant& grant, const auto&) {
  return grant.MayUseCluster();
};
constexpr auto kWorldAdmin = [](const Grant& grant, const auto& request) {
  return grant.MayManage(request.world());
};

constexpr size_t kMaxUnreadBytes = 256 << 20;

std::string_view AuthorizationOf(const grpc::ServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return {};
  return {header->second.data(), header->second.size()};
}

// The code has the caller try again, with the token that is in its file by then.
absl::Status Withdrawn() { return absl::UnavailableError("the stream's token was withdrawn"); }

// Lives for as long as it reads.
class MemberStream final : public MemberLink, public std::enable_shared_from_this<MemberStream> {
 public:
  MemberStream(Coordinator& coordinator, std::shared_ptr<MemberCall> call, Pass pass)
      : coordinator_(coordinator), call_(std::move(call)), pass_(std::move(pass)) {}

  void Send(v1::Event event) override {
    if (pass_.expired()) return Close(Withdrawn());
    if (call_->backlog() > kMaxUnreadBytes) {
      return Close(absl::ResourceExhaustedError("the member does not read its replies"));
    }
    call_->Write(std::move(event));
  }
  void Close(const absl::Status& status) override { call_->End(status); }

  void Read() {
    call_->Read([this, self = shared_from_this()](bool ok) {
      const absl::Status verdict = ok ? Admit(call_->request) : absl::OkStatus();
      if (!ok || !verdict.ok()) {
        coordinator_.Detach(*this);
        return call_->End(verdict);
      }
      coordinator_.Receive(*this, call_->request);
      Read();
    });
  }

 private:
  absl::Status Admit(const v1::Request& request) const {
    if (pass_.expired()) return Withdrawn();
    if (!request.has_registration()) return absl::OkStatus();
    return pass_.lock()->MayRegister(request.registration());
  }

  Coordinator& coordinator_;
  std::shared_ptr<MemberCall> call_;
  Pass pass_;
};

class JobStream final : public JobWatcher {
 public:
  JobStream(JobCall& call, Pass pass) : call_(call), pass_(std::move(pass)) {}

  void OnChange(const v1::Job& job) override {
    if (pass_.expired()) return call_.End(Withdrawn());
    call_.WriteLatest(job);
    if (IsFinished(job)) call_.End(absl::OkStatus());
  }

 private:
  JobCall& call_;
  Pass pass_;
};

void WatchJob(Coordinator& coordinator, JobCall& call, const Pass& pass) {
  const auto watcher = std::make_shared<JobStream>(call, pass);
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

// Reads each question when the answer before it has been written.
void ServeReflection(Tokens& tokens, ReflectionCall& call) {
  call.on_written = [&] {
    call.Read([&](bool ok) {
      if (!ok) return call.End(absl::OkStatus());
      const absl::Status status = tokens.Authenticate(AuthorizationOf(call.context)).status();
      if (!status.ok() && !AsksAboutHealth(call.request)) return call.End(status);
      call.Write(Reflect(call.request));
    });
  };
  call.on_written();
}

// Lets go of a call that is cancelled meanwhile, which would otherwise hold up a shutdown.
template <typename Request, typename Response>
Done<Response> Finisher(const std::shared_ptr<UnaryCall<Request, Response>>& call) {
  return [weak = std::weak_ptr(call)](const absl::StatusOr<Response>& response) {
    if (const auto open = weak.lock()) open->Finish(response);
  };
}

class GrpcServices final : public Services {
 public:
  GrpcServices(grpc::ServerBuilder& builder, Coordinator& coordinator, Tokens& tokens,
               EventLoop& loop)
      : core_(coordinator), tokens_(tokens), loop_(loop) {
    builder.RegisterService(&api_).RegisterService(&health_).RegisterService(&reflection_);
  }

  void AcceptCalls() override {
    AcceptMembers();
    AcceptJobs();
    AcceptWorlds();
    AcceptHealthChecks();
    AcceptReflection();
  }

 private:
  template <typename Base, typename Request, typename Response>
  using UnaryMethod = void (Base::*)(grpc::ServerContext*, Request*,
                                     grpc::ServerAsyncResponseWriter<Response>*,
                                     grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*);

  // The one way in for a call of the API. `handle` gets those whose token passes `rule`, with the
  // token's grant, and sees to it that they are finished.
  template <typename CallType>
  void Guard(auto method, auto rule, auto handle) {
    Accept<CallType>(loop_, api_, method, [=, this](const auto& call) {
      const absl::StatusOr<Pass> pass = tokens_.Authenticate(AuthorizationOf(call->context));
      const absl::Status verdict = pass.ok() ? rule(*pass->lock(), call->request) : pass.status();
      verdict.ok() ? handle(call, *pass) : call->End(verdict);
    });
  }

  // `handle` takes the call, and sees to it that it is finished.
  template <typename Base, typename Request, typename Response>
  void Later(UnaryMethod<Base, Request, Response> method, auto rule, auto handle) {
    Guard<UnaryCall<Request, Response>>(method, rule,
                                        [=](const auto& call, const Pass&) { handle(call); });
  }

  // `respond` takes the request, and returns the response or an error.
  void AtOnce(auto method, auto rule, auto respond) {
    Later(method, rule, [=](const auto& call) { call->Finish(respond(call->request)); });
  }

  void AcceptMembers() {
    Guard<MemberCall>(&Api::RequestAttend, kAnyToken, [this](const auto& call, const Pass& pass) {
      std::make_shared<MemberStream>(core_, call, pass)->Read();
    });
    AtOnce(&Api::RequestReportExit, kWorker, [this](const auto& request) {
      core_.ReportExit(request);
      return v1::ReportExitResponse();
    });
    Guard<StatusCall>(&Api::RequestGetStatus, kViewer, [this](const auto& call, const Pass& pass) {
      absl::StatusOr<v1::ClusterStatus> status = core_.GetStatus();
      pass.lock()->Filter(*status);
      call->Finish(status);
    });
  }

  void AcceptJobs() {
    AtOnce(&Api::RequestSubmitJob, kClusterAdmin,
           [this](const auto& request) { return core_.SubmitJob(request); });
    AtOnce(&Api::RequestCancelJob, kClusterAdmin,
           [this](const auto& job) { return core_.CancelJob(job.id()); });
    Guard<JobCall>(&Api::RequestWatchJob, kClusterAdmin,
                   [this](const auto& call, const Pass& pass) { WatchJob(core_, *call, pass); });
    Guard<ModelCall>(&Api::RequestFetchModel, kClusterAdmin,
                     [this](const auto& call, const Pass&) { FetchModel(core_, *call); });
  }

  void AcceptWorlds() {
    Later(
        &Api::RequestCreateWorld,
        [](const Grant& grant, const auto& request) { return grant.MayManage(request.name()); },
        [this](const auto& call) { core_.CreateWorld(call->request, Finisher(call)); });
    AtOnce(&Api::RequestGetWorld, kWorldAdmin,
           [this](const auto& request) { return core_.GetWorld(request.world()); });
    AtOnce(&Api::RequestDestroyWorld, kWorldAdmin,
           [this](const auto& request) -> absl::StatusOr<v1::DestroyResponse> {
             MUSTER_RETURN_IF_ERROR(core_.DestroyWorld(request.world()));
             return v1::DestroyResponse();
           });
    AtOnce(&Api::RequestCreateGroups, kWorldAdmin,
           [this](const auto& request) { return core_.CreateGroups(request); });
    Later(&Api::RequestDestroyGroup, kWorldAdmin,
          [this](const auto& call) { core_.DestroyGroup(call->request, Finisher(call)); });
    AtOnce(&Api::RequestLookUpRank, kWorldAdmin,
           [this](const auto& request) { return core_.LookUpRank(request); });
    Later(&Api::RequestRunCollective, kWorldAdmin,
          [this](const auto& call) { core_.RunCollective(call->request, Finisher(call)); });
    Later(&Api::RequestCheck, kClusterAdmin, [this](const auto& call) {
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

  void AcceptReflection() {
    Accept<ReflectionCall>(loop_, reflection_, &decltype(reflection_)::RequestServerReflectionInfo,
                           [this](const auto& call) { ServeReflection(tokens_, *call); });
  }

  Coordinator& core_;
  Tokens& tokens_;
  EventLoop& loop_;
  Api api_;
  health::Health::AsyncService health_;
  reflection::ServerReflection::AsyncService reflection_;
};

}  // namespace

std::unique_ptr<Services> Services::Register(grpc::ServerBuilder& builder, Coordinator& coordinator,
                                             Tokens& tokens, EventLoop& loop) {
  return std::make_unique<GrpcServices>(builder, coordinator, tokens, loop);
}

}  // namespace muster::coordinator
