#pragma once

#include <memory>

#include "worker/tree/cuda/open_gpu.h"

namespace muster {

// A Gpu that runs the CUDA kernels on the calling thread, in host memory. Blocks, and the threads
// of each phase, run in shuffled order, and new memory of every kind holds junk, so that a kernel
// which depends on either gives wrong results.
std::shared_ptr<Gpu> MakeHostGpu(size_t bytes = size_t{1} << 30);

}  // namespace muster
