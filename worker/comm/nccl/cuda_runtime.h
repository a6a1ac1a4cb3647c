#pragma once

#include <cstddef>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"

namespace muster {

// The calls that the NCCL backend makes to the CUDA runtime. With a substitute for these and one
// for libnccl, it runs without a GPU.
class CudaRuntime {
 public:
  virtual ~CudaRuntime() = default;

  // Makes the GPU current for this thread.
  virtual absl::Status SetDevice(int device) = 0;

  virtual absl::StatusOr<void*> Allocate(size_t bytes) = 0;
  virtual void Free(void* memory) = 0;

  // A stream that waits for no other.
  virtual absl::StatusOr<Stream> CreateStream() = 0;
  virtual void DestroyStream(Stream stream) = 0;
  // Whether all of the stream's work is done. Never blocks.
  virtual absl::StatusOr<bool> IsIdle(Stream stream) = 0;
};

// Only in a build with CUDA.
CudaRuntime& RealCudaRuntime();

}  // namespace muster
