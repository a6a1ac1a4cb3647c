// A running coordinator.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "coordinator/server_options.h"

namespace muster::coordinator {

// Serves muster.v1, health checks and reflection until it is destroyed.
class Server {
 public:
  // INVALID_ARGUMENT means a fault in the options.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);
  virtual ~Server() = default;

  // With the port that was bound.
  virtual const Address& address() const = 0;
  // Empty if there is no status page.
  virtual std::string page_url() const = 0;
};

}  // namespace muster::coordinator
