// Gpu, on the CUDA runtime.

#include <cuda_runtime.h>

#include <cstdio>

#include "common/status.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/open_gpu.h"

namespace muster {
namespace {

struct DeviceBlock {
  __device__ uint32_t index() const { return blockIdx.x; }

  template <typename Work>
  __device__ void Phase(Work work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads) Run(const Kernel kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  DeviceBlock block;
  kernel(block, *reinterpret_cast<typename Kernel::Shared*>(shared));
}

absl::Status ToStatus(cudaError_t error, int device) {
  if (error == cudaSuccess) return absl::OkStatus();
  return Error(error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                                  : absl::StatusCode::kInternal,
               "GPU %d: %s", device, cudaGetErrorString(error));
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int device) : device_(device) {
    Check(cudaSetDevice(device));
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    LoadKernels(static_cast<AnyKernel*>(nullptr));
  }
  ~CudaGpu() override {
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  Stream stream() override { return stream_; }
  absl::Status status() override { return status_; }

  absl::StatusOr<Buffer> Allocate(size_t bytes) override {
    return AllocateWith(cudaMalloc, cudaFree, bytes);
  }
  absl::StatusOr<Buffer> AllocatePinned(size_t bytes) override {
    return AllocateWith(cudaMallocHost, cudaFreeHost, bytes);
  }

  void Copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
  }
  void Zero(void* data, size_t bytes) override { Check(cudaMemsetAsync(data, 0, bytes, stream_)); }

  void Launch(const AnyKernel& kernel, uint32_t blocks) override {
    if (blocks == 0 || !status_.ok()) return;
    std::visit([&](const auto& chosen) { LaunchKernel(chosen, blocks); }, kernel);
  }

 private:
  // A block gets more than 48 KiB of shared memory only on request. Asking also loads the kernel,
  // which at its first launch could wait for a collective that never ends.
  template <typename... Kernel>
  void LoadKernels(std::variant<Kernel...>* /*types*/) {
    (Check(cudaFuncSetAttribute(Run<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                sizeof(typename Kernel::Shared))),
     ...);
  }

  template <typename Kernel>
  void LaunchKernel(const Kernel& kernel, uint32_t blocks) {
    void* arguments[] = {const_cast<Kernel*>(&kernel)};
    Check(cudaLaunchKernel(Run<Kernel>, blocks, Kernel::kThreads, arguments,
                           sizeof(typename Kernel::Shared), stream_));
  }

  absl::StatusOr<Buffer> AllocateWith(cudaError_t (*allocate)(void**, size_t),
                                      cudaError_t (*release)(void*), size_t bytes) const {
    void* memory = nullptr;
    MUSTER_RETURN_IF_ERROR(Annotate(ToStatus(allocate(&memory, bytes > 0 ? bytes : 1), device_),
                                    absl::StrFormat("cannot allocate %d MiB", bytes >> 20)));
    return Buffer(memory, release);
  }

  void Check(cudaError_t error) { status_.Update(ToStatus(error, device_)); }

  int device_;
  cudaStream_t stream_ = nullptr;
  absl::Status status_;
};

}  // namespace

int CountGpus() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0 &&
      driver / 1000 < CUDART_VERSION / 1000) {
    std::fprintf(
        stderr,
        "muster: the GPUs are unusable: their driver has CUDA %d, and this build needs %d\n",
        driver / 1000, CUDART_VERSION / 1000);
  }
  return 0;
}

absl::StatusOr<std::shared_ptr<Gpu>> OpenGpu(int device) {
  auto gpu = std::make_shared<CudaGpu>(device);
  MUSTER_RETURN_IF_ERROR(gpu->status());
  return gpu;
}

}  // namespace muster
