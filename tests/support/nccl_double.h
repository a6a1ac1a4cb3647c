// The NCCL backend without a GPU: a double of libnccl and of the CUDA runtime, for ranks that are
// threads and buffers in host memory. The double ends the process, with a message, when a caller
// breaks one of NCCL's rules.
//
// On the null stream, or any made-up one, an operation has finished when the communicator's method
// returns, so kernels that run on the host can use its output at once. On a stream from
// `cuda_runtime->CreateStream()` it is only queued, as on a GPU.
#pragma once

#include <optional>

#include "worker/comm/open.h"

namespace muster {

// Options for RunRanks and TestRank::Open. Empty in a build without the NCCL backend.
std::optional<CommunicatorOptions> NcclDoubleOptions();

// How many ncclComm_t the double has made and not freed.
int NcclDoubleOpenHandles();

}  // namespace muster
