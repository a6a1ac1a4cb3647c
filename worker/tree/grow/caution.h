#pragma once

#include <absl/status/statusor.h>

#include "worker/tree/mesh.h"

namespace muster {

// The caution of SplitTree::PlanRound that suits what a round costs on this mesh. Called by every
// rank, and the same on all. It may differ from run to run, but the trees do not depend on it.
absl::StatusOr<int> ChooseCaution(const TrainingMesh& mesh, bool on_gpu);

}  // namespace muster
