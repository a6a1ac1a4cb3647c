#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/member/join_options.h"
#include "worker/member/session.h"

namespace muster {

// Completes the options from the environment, checks them, and starts to join.
absl::StatusOr<std::unique_ptr<Session>> StartJoining(JoinOptions options);

}  // namespace muster
