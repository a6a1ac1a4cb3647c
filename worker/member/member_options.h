#pragma once

#include <optional>
#include <string>

#include <absl/time/time.h>

#include "common/address.h"
#include "common/credentials.h"
#include "common/ids.h"
#include "worker/comm/open.h"

namespace muster {

// Where a member runs, and how it reaches the others.
struct MemberOptions {
  Address coordinator;  // Empty in a world of one.
  Credentials credentials;
  Incarnation incarnation = RandomId();
  // The member's GPU, if it has one.
  std::optional<int> cuda_device;

  // Ranks follow these. The host defaults to this machine's name.
  std::string zone;
  std::string rack;
  std::string host;

  // This host's address for communicators. By default, on the interface toward the coordinator.
  std::string local_address;
  std::string nccl_library = CommunicatorOptions().nccl_library;
  // The longest that a call waits for the coordinator or for a peer.
  absl::Duration timeout = CommunicatorOptions().timeout;

  // Names in `backends`. Empty for the built-in choice.
  std::string host_backend;
  std::string cuda_backend;
  BackendRegistry backends;
};

}  // namespace muster
