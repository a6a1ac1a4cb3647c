// A node's two ports. The launcher reads from neither.
#pragma once

#include <functional>
#include <string>
#include <thread>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "common/file_descriptor.h"

namespace muster::run {

struct Port {
  FileDescriptor socket;
  int number = 0;
};

// A free port that the kernel gives to nobody else, but on which a server that asks for it, with
// the usual SO_REUSEADDR, can listen.
absl::StatusOr<Port> ReservePort(const std::string& host);

// A port whose connections are never accepted. The kernel completes them, and resets them when this
// process dies.
absl::StatusOr<Port> OfferLifeline(const std::string& host);

// Calls `on_break`, on the thread that it returns, if the connection to a lifeline fails.
absl::StatusOr<std::jthread> HoldLifeline(const Address& lifeline, std::function<void()> on_break);

}  // namespace muster::run
