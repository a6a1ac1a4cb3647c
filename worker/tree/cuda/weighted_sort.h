#pragma once

#include <cuda_runtime_api.h>

#include "worker/tree/cuda/gpu.h"

namespace muster {

// Without scratch, only sets sort.scratch_bytes.
cudaError_t RunWeightedSort(WeightedSort& sort, cudaStream_t stream);

}  // namespace muster
