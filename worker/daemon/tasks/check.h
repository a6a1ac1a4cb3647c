// The workers' side of `muster check`.
#pragma once

#include <absl/status/statusor.h>

#include "proto/member.pb.h"
#include "worker/member/world.h"

namespace muster {

class Gpu;

// Called by every rank, and gives each the same report. `gpu` is null on a CPU worker.
absl::StatusOr<v1::CheckReport> CheckCluster(World& world, const v1::Task::Check& check, Gpu* gpu);

}  // namespace muster
