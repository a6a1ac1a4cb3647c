// What the users of gRPC share: connections and status codes.
#pragma once

#include <memory>

#include <absl/status/status.h>

#include "common/address.h"

namespace grpc {
class Channel;
class Status;
}  // namespace grpc

namespace muster {

// How long a connection may be silent before its client checks it with a ping.
inline constexpr int kKeepaliveMs = 30'000;

// A connection of its own to the coordinator, made on first use and made again when it breaks.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& coordinator);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace muster
