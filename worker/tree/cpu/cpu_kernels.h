#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/data/options.h"
#include "worker/tree/kernels.h"

namespace muster {

// An estimate of the memory that everything but histograms takes, on one rank.
int64_t CpuBytesForRows(const ShardSize& size, const Loss& loss, int feature_blocks);

// Kernels that run in the oneTBB arena that they are made in.
absl::StatusOr<std::unique_ptr<Kernels>> MakeCpuKernels(const KernelInputs& inputs);

}  // namespace muster
