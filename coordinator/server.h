// A running coordinator.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "common/clock.h"

namespace muster::coordinator {

struct ServerOptions {
  Address listen = {.host = "127.0.0.1", .port = 0};  // Port 0 picks a free one.
  // Calls carry no credentials, so listening beyond loopback has to be asked for.
  bool insecure = false;
  // Where jobs and models are kept. With no folder they last as long as the server.
  std::string state_folder;
  // How long a member may be silent before it is given up for lost.
  Duration lease = std::chrono::seconds(10);
};

// Serves muster.v1, health checks and reflection until it is destroyed.
class Server {
 public:
  // INVALID_ARGUMENT means a fault in the options.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  virtual ~Server() = default;

  // With the port that was bound.
  virtual const Address& address() const = 0;
};

}  // namespace muster::coordinator
