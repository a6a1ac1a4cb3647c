// Timing, in batches that grow until one is long enough to trust.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/daemon/tasks/operation.h"

namespace muster {

// Seconds per call on the slowest rank. All of `everyone` call it, each with its own operation.
absl::StatusOr<double> TimeCollective(const Operation& operation, const Group& everyone);

// Bytes per second that this rank, alone in its group, copies on its device.
absl::StatusOr<double> MeasureMemory(const Group& alone, int64_t bytes, Gpu* gpu);

// Bytes per second to a peer and back. Only the two call it. `everyone` is open in host memory.
absl::StatusOr<double> MeasureLink(const Group& group, int peer, int64_t bytes, Gpu* gpu,
                                   const Group& everyone);

}  // namespace muster
