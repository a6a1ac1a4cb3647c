#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/tree/kernels.h"

namespace muster {

class Gpu;

// Kernels that keep the rows on `gpu`, which outlives them.
absl::StatusOr<std::unique_ptr<Kernels>> MakeCudaKernels(const KernelInputs& inputs, Gpu& gpu);

}  // namespace muster
