// Where and how a coordinator listens, for gRPC and HTTP alike.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "common/address.h"
#include "common/clock.h"

namespace muster::coordinator {

// How often the files of Security are looked at.
inline constexpr Duration kReloadInterval = std::chrono::seconds(1);

// Paths of files, which are read again when they change. Each may be empty.
struct Security {
  // By default, the user's own token, which is made if there is none.
  std::string tokens;
  std::string tls_cert;
  std::string tls_key;
  // Turns mutual TLS on: the authorities that may vouch for a caller.
  std::string client_ca;
  // Allows listening beyond loopback without TLS and, unless `tokens` is given, asks for no token.
  bool insecure = false;
};

struct ServerOptions {
  Address listen = {.host = "127.0.0.1", .port = 0};  // Port 0 picks a free one.
  std::optional<Address> http;                        // For the status page and the metrics.
  Security security;
  // Where jobs and models are kept. With no folder they last as long as the server.
  std::string state_folder;
  // How long a member may be silent before it is given up for lost.
  Duration lease = std::chrono::seconds(10);
};

inline absl::Status CannotListen(const Address& address) {
  return absl::UnavailableError("cannot listen on " + address.ToString() +
                                ": the port is in use, or the address is not this host's");
}

}  // namespace muster::coordinator
