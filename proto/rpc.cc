#include "proto/rpc.h"

#include <chrono>
#include <mutex>
#include <utility>

#include <absl/synchronization/mutex.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/client_interceptor.h>

#include "common/clock.h"
#include "proto/errors.h"
#include "proto/job.pb.h"

namespace muster {
namespace {

namespace rpc = grpc::experimental;

// gRPC asks once a call has its connection, which may be long after the call was made.
class TokenSource final : public grpc::MetadataCredentialsPlugin {
 public:
  TokenSource(Address coordinator, Credentials credentials)
      : coordinator_(std::move(coordinator)), credentials_(std::move(credentials)) {}

  // A small file is not worth a pool of threads.
  bool IsBlocking() const override { return false; }

  grpc::Status GetMetadata(grpc::string_ref, grpc::string_ref, const grpc::AuthContext&,
                           std::multimap<std::string, std::string>* metadata) override {
    const absl::StatusOr<std::string> token = ChooseToken(credentials_, coordinator_);
    if (token.ok() && !token->empty()) metadata->emplace("authorization", "Bearer " + *token);
    return ToGrpc(token.status());
  }

 private:
  Address coordinator_;
  Credentials credentials_;
};

// Gives each of a channel's calls its credentials: a channel without TLS cannot hold them itself.
class TokenAttacher final : public rpc::ClientInterceptorFactoryInterface {
 public:
  explicit TokenAttacher(std::unique_ptr<TokenSource> source)
      : credentials_(rpc::MetadataCredentialsFromPlugin(std::move(source), GRPC_SECURITY_NONE)) {}

  rpc::Interceptor* CreateClientInterceptor(rpc::ClientRpcInfo* call) override {
    call->client_context()->set_credentials(credentials_);
    return nullptr;
  }

 private:
  std::shared_ptr<grpc::CallCredentials> credentials_;
};

std::shared_ptr<grpc::ChannelCredentials> Transport(const Credentials& credentials) {
  if (credentials.tls_ca.empty()) return grpc::InsecureChannelCredentials();
  rpc::TlsChannelCredentialsOptions options;
  WatchCertificates(credentials.tls_cert, credentials.tls_key, credentials.tls_ca, options);
  return rpc::TlsCredentials(options);
}

bool AwaitConnection(grpc::Channel& channel, const std::function<bool()>& give_up) {
  constexpr std::chrono::milliseconds kLook(100);
  while (!channel.WaitForConnected(std::chrono::system_clock::now() + kLook)) {
    if (give_up()) return false;
  }
  return true;
}

}  // namespace

std::vector<std::pair<const char*, int>> SharedChannelArguments() {
  return {{GRPC_ARG_ENABLE_CHANNELZ, 0},
          {GRPC_ARG_HTTP2_BDP_PROBE, 0},
          {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20}};
}

void TurnOffDeadlockDetection() {
  static std::once_flag once;
  std::call_once(once, absl::SetMutexDeadlockDetectionMode, absl::OnDeadlockCycle::kIgnore);
}

void KeepGrpcRunning() {
  // A channel that is given no call never connects.
  [[maybe_unused]] static const auto* const volatile idle =
      new std::shared_ptr(OpenChannel({"127.0.0.1", 0}));
}

std::shared_ptr<grpc::Channel> OpenChannel(const Address& coordinator,
                                           const Credentials& credentials) {
  TurnOffDeadlockDetection();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : SharedChannelArguments()) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, how long an attempt may take. At 20 s, one to an address that has gone would
  // outlast the lease that the coordinator grants at its new one.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A site's http_proxy is meant for the internet, not for traffic inside the cluster.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  std::vector<std::unique_ptr<rpc::ClientInterceptorFactoryInterface>> interceptors;
  interceptors.push_back(
      std::make_unique<TokenAttacher>(std::make_unique<TokenSource>(coordinator, credentials)));
  return rpc::CreateCustomChannelWithInterceptors("dns:///" + coordinator.ToString(),
                                                  Transport(credentials), arguments,
                                                  std::move(interceptors));
}

bool Reconnect(std::shared_ptr<grpc::Channel>& channel, const Address& coordinator,
               const Credentials& credentials, const std::function<bool()>& give_up) {
  constexpr std::chrono::seconds kPatience(3);
  while (true) {
    const Instant stale = Now() + kPatience;
    const auto keeps_failing = [&] {
      return Now() > stale && channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE;
    };
    if (AwaitConnection(*channel, [&] { return give_up() || keeps_failing(); })) return true;
    if (give_up()) return false;
    channel = OpenChannel(coordinator, credentials);
  }
}

void WatchCertificates(const std::string& certificate, const std::string& key,
                       const std::string& authority, rpc::TlsCredentialsOptions& options) {
  constexpr int kRefreshSeconds = 1;
  options.set_certificate_provider(std::make_shared<rpc::FileWatcherCertificateProvider>(
      key, certificate, authority, kRefreshSeconds));
  if (!certificate.empty()) options.watch_identity_key_cert_pairs();
  if (!authority.empty()) options.watch_root_certs();
}

void PrepareMemberStream(grpc::ClientContext& context) {
  context.set_wait_for_ready(true);
  context.set_initial_metadata_corked(true);
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), ToProto(status).message()};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace muster
