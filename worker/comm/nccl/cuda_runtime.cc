#include "worker/comm/nccl/cuda_runtime.h"

#include <cuda_runtime_api.h>

#include "common/status.h"

namespace muster {
namespace {

absl::Status Check(const char* call, cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal, "%s: %s", call, cudaGetErrorString(error));
}

class Cudart final : public CudaRuntime {
 public:
  absl::Status SetDevice(int device) override {
    const cudaError_t error = cudaSetDevice(device);
    if (error == cudaSuccess) return absl::OkStatus();
    return Error(absl::StatusCode::kFailedPrecondition, "cannot use GPU %d: %s", device,
                 cudaGetErrorString(error));
  }

  absl::StatusOr<void*> Allocate(size_t bytes) override {
    void* memory = nullptr;
    MUSTER_RETURN_IF_ERROR(Check("cudaMalloc", cudaMalloc(&memory, bytes)));
    return memory;
  }

  void Free(void* memory) override { cudaFree(memory); }

  absl::StatusOr<Stream> CreateStream() override {
    Stream stream = nullptr;
    MUSTER_RETURN_IF_ERROR(
        Check("cudaStreamCreate", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
    return stream;
  }

  void DestroyStream(Stream stream) override { cudaStreamDestroy(stream); }

  absl::StatusOr<bool> IsIdle(Stream stream) override {
    const cudaError_t error = cudaStreamQuery(stream);
    if (error == cudaErrorNotReady) return false;
    MUSTER_RETURN_IF_ERROR(Check("cudaStreamQuery", error));
    return true;
  }
};

}  // namespace

CudaRuntime& RealCudaRuntime() {
  static Cudart runtime;
  return runtime;
}

}  // namespace muster
