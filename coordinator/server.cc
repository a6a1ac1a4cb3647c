#include "coordinator/server.h"

#include <climits>
#include <optional>
#include <thread>
#include <utility>

#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>

#include "common/log.h"
#include "common/secrets.h"
#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/http/site.h"
#include "coordinator/rpc/event_loop.h"
#include "coordinator/rpc/service.h"
#include "coordinator/security/access.h"
#include "coordinator/security/certificates.h"
#include "proto/limits.h"
#include "proto/rpc.h"

namespace muster::coordinator {
namespace {

constexpr int kMaxCallsPerConnection = 1024;

// Whether to serve TLS on `listen`. An error if it is needed, or asked for, and cannot be had.
absl::StatusOr<bool> UsesTls(const Address& listen, const Security& security) {
  MUSTER_ASSIGN_OR_RETURN(const bool loopback, IsLoopback(listen));
  if (security.tls_cert.empty() && security.tls_key.empty() && security.client_ca.empty()) {
    if (loopback || security.insecure) return false;
    return InvalidArgument(
        "refusing to listen on %s without encryption: give --tls-cert and --tls-key (`muster "
        "credentials` makes them) or, on a network that you trust, --insecure",
        listen.ToString());
  }
  if (security.tls_cert.empty() || security.tls_key.empty()) {
    return InvalidArgument("TLS needs both --tls-cert and --tls-key");
  }
  // gRPC would start with unusable files, and fail every handshake.
  MUSTER_RETURN_IF_ERROR(CheckIdentityFiles(security.tls_cert, security.tls_key));
  if (!security.client_ca.empty()) MUSTER_RETURN_IF_ERROR(CheckCertificateFile(security.client_ca));
  return true;
}

absl::StatusOr<std::optional<TlsContext>> HttpTransport(const ServerOptions& options) {
  if (!options.http) return std::nullopt;
  MUSTER_ASSIGN_OR_RETURN(const bool tls, UsesTls(*options.http, options.security));
  if (!tls) return std::nullopt;
  return TlsContext::Load(options.security);
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Transport(const Address& listen,
                                                                   const Security& security) {
  MUSTER_ASSIGN_OR_RETURN(const bool tls, UsesTls(listen, security));
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(nullptr);
  if (!security.client_ca.empty()) {
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  WatchCertificates(security.tls_cert, security.tls_key, security.client_ca, options);
  return grpc::experimental::TlsServerCredentials(options);
}

absl::StatusOr<Tokens> LoadTokens(const Security& security) {
  if (!security.tokens.empty()) return Tokens::Load(security.tokens);
  if (security.insecure) {
    Log("with --insecure, whoever reaches the port can use the workers and their data");
    return Tokens::None();
  }
  MUSTER_RETURN_IF_ERROR(Annotate(MakeOwnToken(), "without --tokens, a token goes in MUSTER_HOME"));
  Log("calls need the token in %s", OwnTokenPath());
  return Tokens::Load(OwnTokenPath());
}

class GrpcServer final : public Server {
 public:
  GrpcServer(std::unique_ptr<Coordinator> coordinator, Tokens tokens)
      : coordinator_(std::move(coordinator)), tokens_(std::move(tokens)) {}

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    // Members' streams never end by themselves, so there is nothing to wait for.
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    loop_->Stop();
  }

  absl::Status Listen(const Address& address,
                      const std::shared_ptr<grpc::ServerCredentials>& transport) {
    TurnOffDeadlockDetection();
    // gRPC reports such things as a refused handshake by itself, in plain text.
    if (LogsJson())
      gpr_set_log_function([](gpr_log_func_args* entry) { Log("gRPC: %s", entry->message); });
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : SharedChannelArguments())
      builder.AddChannelArgument(name, value);
    // Leases find dead members. Pings would add a timer to each, set anew at every message.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX);
    // By default a second coordinator would share the port, and get half of the members.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMs / 2);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
    address_ = address;
    builder.AddListeningPort(address.ToString(), transport, &address_.port);
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    loop_.emplace(builder.AddCompletionQueue());
    services_ = Services::Register(builder, *coordinator_, tokens_, *loop_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return CannotListen(address);
    services_->AcceptCalls();
    thread_ = std::jthread([this] {
      const std::function<void()> wake = loop_->Waker();
      loop_->Run(coordinator_->tick_interval(), [&] { Tick(); }, [&] { coordinator_->Idle(wake); });
    });
    return absl::OkStatus();
  }

  // Call it before Listen, while no other thread uses the tokens.
  absl::Status ServePage(const Address& address, std::optional<TlsContext> tls) {
    MUSTER_ASSIGN_OR_RETURN(const bool loopback, IsLoopback(address));
    const bool only_loopback_guards = loopback && !tls && tokens_.Authenticate("").ok();
    Site site(*coordinator_, tokens_.Fork(),
              only_loopback_guards ? std::optional(address.host) : std::nullopt);
    MUSTER_ASSIGN_OR_RETURN(http_, HttpServer::Start(address, std::move(tls), std::move(site)));
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }
  std::string page_url() const override { return http_ ? http_->url() : ""; }

 private:
  void Tick() {
    coordinator_->Tick();
    if (Now() < next_reload_) return;
    tokens_.Reload();
    next_reload_ = Now() + kReloadInterval;
  }

  std::unique_ptr<Coordinator> coordinator_;
  Tokens tokens_;
  Instant next_reload_;
  std::optional<EventLoop> loop_;
  std::unique_ptr<Services> services_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
  std::unique_ptr<HttpServer> http_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(const auto transport, Transport(options.listen, options.security));
  MUSTER_ASSIGN_OR_RETURN(std::optional<TlsContext> http_tls, HttpTransport(options));
  MUSTER_ASSIGN_OR_RETURN(Tokens tokens, LoadTokens(options.security));
  MUSTER_ASSIGN_OR_RETURN(auto core, Coordinator::Open(options.state_folder, options.lease, Now));
  auto server = std::make_unique<GrpcServer>(std::move(core), std::move(tokens));
  if (options.http) MUSTER_RETURN_IF_ERROR(server->ServePage(*options.http, std::move(http_tls)));
  MUSTER_RETURN_IF_ERROR(server->Listen(options.listen, transport));
  return server;
}

}  // namespace muster::coordinator
