// What the backends share while they open a communicator.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "worker/comm/rendezvous.h"

namespace muster {

// Rendezvous calls for values that a rank may have failed to make. Its error then reaches every
// rank, and nobody waits for a deadline.
absl::StatusOr<std::vector<std::string>> AllGatherResults(
    Rendezvous& rendezvous, const absl::StatusOr<std::string>& result);
absl::StatusOr<std::string> BroadcastResult(Rendezvous& rendezvous,
                                            const absl::StatusOr<std::string>& result);

// Runs blocking `work` on another thread. If the attempt is called off or the timeout passes first,
// calls `interrupt`, which must make the work return, and returns that reason.
absl::Status RunWatched(const Rendezvous& rendezvous, absl::Duration timeout,
                        const std::function<absl::Status()>& work,
                        const std::function<void()>& interrupt);

}  // namespace muster
