#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/member/join_options.h"
#include "worker/member/session.h"

namespace muster {

// Completes the options from the environment, checks them, and starts to join.
absl::StatusOr<std::unique_ptr<Session>> StartJoining(JoinOptions options);

// Lets go of `epoch`, which ends it if it is running, and starts to join the world's next one.
absl::Status StartRejoining(Session& session, Epoch& epoch);

}  // namespace muster
