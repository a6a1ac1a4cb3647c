#include "coordinator/server.h"

#include <climits>
#include <optional>
#include <thread>
#include <utility>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/event_loop.h"
#include "coordinator/service.h"
#include "proto/convert.h"
#include "proto/rpc.h"

namespace muster::coordinator {
namespace {

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(std::unique_ptr<Coordinator> coordinator)
      : coordinator_(std::move(coordinator)) {}

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    // Members' streams never end by themselves, so there is nothing to wait for.
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    loop_->Stop();
  }

  absl::Status Listen(const Address& address) {
    TurnOffDeadlockDetection();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : SharedChannelArguments())
      builder.AddChannelArgument(name, value);
    // Leases find dead members. Pings would add a timer to each, set anew at every message.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX);
    // By default a second coordinator would share the port, and get half of the members.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMs / 2);
    address_ = address;
    builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &address_.port);
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    loop_.emplace(builder.AddCompletionQueue());
    services_ = Services::Register(builder, *coordinator_, *loop_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return Error(absl::StatusCode::kUnavailable,
                   "cannot listen on %s: the port is in use, or the address is not this host's",
                   address.ToString());
    }
    services_->AcceptCalls();
    thread_ = std::jthread(
        [this] { loop_->Run(coordinator_->tick_interval(), [this] { coordinator_->Tick(); }); });
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  std::unique_ptr<Coordinator> coordinator_;
  std::optional<EventLoop> loop_;
  std::unique_ptr<Services> services_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(const bool loopback, IsLoopback(options.listen));
  if (!loopback && !options.insecure) {
    return InvalidArgument(
        "refusing to listen on %s: anyone who reaches it could run jobs on the workers' files. "
        "On a network that you trust, add --insecure",
        options.listen.ToString());
  }
  MUSTER_ASSIGN_OR_RETURN(auto core, Coordinator::Open(options.state_folder, options.lease, Now));
  auto server = std::make_unique<GrpcServer>(std::move(core));
  MUSTER_RETURN_IF_ERROR(server->Listen(options.listen));
  return server;
}

}  // namespace muster::coordinator
