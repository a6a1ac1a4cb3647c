// What the users of gRPC share: connections and status codes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "common/address.h"
#include "common/credentials.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
namespace experimental {
class TlsCredentialsOptions;
}
}  // namespace grpc

namespace muster {

// How long a connection may be silent before its client checks it with a ping.
inline constexpr int kKeepaliveMs = 30'000;

// Channel arguments for both ends. gRPC's defaults keep statistics for each connection, and answer
// a heartbeat with a ping to size the window; a fixed window of 1 MiB does as well in a cluster.
std::vector<std::pair<const char*, int>> SharedChannelArguments();

// Debian builds Abseil with its mutex deadlock detector on, and gRPC would pay for that at every
// lock. The first call turns it off for the process, as in a release build. OpenChannel calls it.
void TurnOffDeadlockDetection();

// For a short program. As its last channel closes, gRPC waits for its threads, one of which may be
// sleeping for a second. After this call it is never shut down, so a forked child cannot use it.
void KeepGrpcRunning();

// A connection of its own to the coordinator, made on first use and made again when it breaks.
// Each call carries the token that ChooseToken gives, or fails with UNAVAILABLE if that refuses.
// The caller has passed the credentials through CheckCredentials.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& coordinator,
                                           const Credentials& credentials = {});

// Waits for a connection. False if `give_up`, which is asked ten times a second, says so first.
// Replaces a channel that keeps failing: once a name has been absent for a while, a channel waits
// up to two minutes to look it up again, and nothing resets that pause.
bool Reconnect(std::shared_ptr<grpc::Channel>& channel, const Address& coordinator,
               const Credentials& credentials, const std::function<bool()>& give_up);

// Has new connections use these PEM files as they change. The pair, or the authority, may be empty.
void WatchCertificates(const std::string& certificate, const std::string& key,
                       const std::string& authority,
                       grpc::experimental::TlsCredentialsOptions& options);

// Has the stream wait for a coordinator that is not up, and start with its first message.
void PrepareMemberStream(grpc::ClientContext& context);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace muster
