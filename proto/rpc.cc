#include "proto/rpc.h"

#include <mutex>

#include <absl/synchronization/mutex.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include "proto/convert.h"
#include "proto/job.pb.h"

namespace muster {

std::vector<std::pair<const char*, int>> SharedChannelArguments() {
  return {{GRPC_ARG_ENABLE_CHANNELZ, 0},
          {GRPC_ARG_HTTP2_BDP_PROBE, 0},
          {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20}};
}

void TurnOffDeadlockDetection() {
  static std::once_flag once;
  std::call_once(once, absl::SetMutexDeadlockDetectionMode, absl::OnDeadlockCycle::kIgnore);
}

std::shared_ptr<grpc::Channel> OpenChannel(const Address& coordinator) {
  TurnOffDeadlockDetection();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : SharedChannelArguments()) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A site's http_proxy is meant for the internet, not for traffic inside the cluster.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomChannel("dns:///" + coordinator.ToString(),
                                   grpc::InsecureChannelCredentials(), arguments);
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
