#include "coordinator/server.h"

#include <future>
#include <thread>
#include <utility>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/service.h"
#include "proto/rpc.h"

namespace muster::coordinator {
namespace {

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(std::unique_ptr<Coordinator> coordinator)
      : coordinator_(std::move(coordinator)),
        service_(MakeService(*coordinator_)),
        ticker_([this, stopped = stop_.get_future()] {
          while (stopped.wait_for(coordinator_->tick_interval()) == std::future_status::timeout) {
            coordinator_->Tick();
          }
        }) {}

  ~GrpcServer() override {
    stop_.set_value();
    // Members' streams never end by themselves, so there is nothing to wait for.
    if (server_) server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
  }

  absl::Status Listen(const Address& address) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    // By default a second coordinator would share the port, and get half of the members.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMs / 2);
    address_ = address;
    builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &address_.port);
    builder.RegisterService(service_.get());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return Error(absl::StatusCode::kUnavailable,
                   "cannot listen on %s: the port is in use, or the address is not this host's",
                   address.ToString());
    }
    server_->GetHealthCheckService()->SetServingStatus("muster.v1.Coordinator", true);
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
  std::promise<void> stop_;
  std::jthread ticker_;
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
