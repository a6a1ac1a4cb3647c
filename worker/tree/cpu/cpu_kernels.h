#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/tree/kernels.h"

namespace muster {

// Kernels that run in the oneTBB arena that they are made in.
absl::StatusOr<std::unique_ptr<Kernels>> MakeCpuKernels(const KernelInputs& inputs);

}  // namespace muster
