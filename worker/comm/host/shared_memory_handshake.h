#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "common/file_descriptor.h"
#include "worker/comm/host/link.h"
#include "worker/comm/rendezvous.h"

namespace muster {

// A digest of the kernel, the network namespace and the label: equal for processes that can share
// memory, whatever they call their host. 0 if it cannot be told.
uint64_t HostDigest(std::string_view label = {});

// How to reach a rank from its own host. Travels through the rendezvous.
struct LocalEndpoint {
  // The HostDigest, or 0 for a rank that does not listen.
  uint64_t host = 0;
  uint64_t socket_name = 0;
  // Any local process can see the socket's name. Only the group's members know this.
  std::array<uint64_t, 2> secret = {};

  bool MayReach(const LocalEndpoint& other) const { return host != 0 && host == other.host; }
};

// Links the ranks of a host. Of each pair, the higher rank makes the memory and passes it to the
// lower over an abstract Unix socket.
class SharedMemoryHandshake {
 public:
  // Starts to listen.
  explicit SharedMemoryHandshake(std::string_view host_label);

  const LocalEndpoint& endpoint() const { return endpoint_; }

  // Takes every rank's endpoint. Returns a link for each rank, null where none could be made.
  std::vector<std::unique_ptr<Link>> Run(std::span<const LocalEndpoint> endpoints,
                                         const LinkOptions& options,
                                         const Rendezvous& rendezvous) const;

 private:
  FileDescriptor listener_;
  LocalEndpoint endpoint_;
};

}  // namespace muster
