// Network addresses.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster {

inline constexpr char kDefaultCoordinatorAddress[] = "127.0.0.1:7420";

struct Address {
  std::string host;  // A name or a numeric address, without brackets.
  int port = 0;

  std::string ToString() const;
};

// Reads `HOST:PORT` or `[IPV6]:PORT`.
absl::StatusOr<Address> ParseAddress(std::string_view text);

// Whether only this machine can reach `address`, whichever way its host resolves.
absl::StatusOr<bool> IsLoopback(const Address& address);

// INVALID_ARGUMENT unless `host` is an address of this machine.
absl::Status CheckLocalHost(const std::string& host);

// This host's numeric address on the interface that leads to `peer`. Sends nothing.
absl::StatusOr<std::string> LocalHostToward(const Address& peer);

}  // namespace muster
