#pragma once

#include <absl/status/status.h>

#include "worker/member/session.h"
#include "worker/member/world.h"

namespace muster {

class Gpu;

// One rank's part in a world that a client has reserved: carries out its tasks, on `gpu` unless
// that is null, until the epoch ends or one of them fails.
absl::Status RunTasks(Session& session, Epoch& epoch, World& world, Gpu* gpu);

}  // namespace muster
