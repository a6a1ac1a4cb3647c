// Gpu, on the CUDA runtime.

#include <cuda_runtime.h>

#include <cstdio>

#include "common/status.h"
#include "worker/tree/cuda/device_block.cuh"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/kernel_launch.h"
#include "worker/tree/cuda/open_gpu.h"
#include "worker/tree/cuda/weighted_sort.h"

namespace muster {
namespace {

absl::Status ToStatus(cudaError_t error, int device) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or a later call would be blamed for it.
  return Error(error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                                  : absl::StatusCode::kInternal,
               "GPU %d: %s", device, cudaGetErrorString(error));
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int device) : device_(device) {
    Check(cudaSetDevice(device));
    Check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device));
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    // A collective should not have to wait behind kernels that are queued after it.
    int lowest = 0;
    int highest = 0;
    Check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    Check(cudaStreamCreateWithPriority(&side_stream_, cudaStreamNonBlocking, highest));
    Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    LoadKernels(static_cast<AnyKernel*>(nullptr));
    cudaFuncAttributes compiled{};
    Check(cudaFuncGetAttributes(&compiled, Run<CopyKernel>));
    overlaps_launches_ = compiled.ptxVersion >= 90;
  }
  ~CudaGpu() override {
    if (event_ != nullptr) cudaEventDestroy(event_);
    for (cudaStream_t stream : {stream_, side_stream_}) {
      if (stream != nullptr) cudaStreamDestroy(stream);
    }
  }

  int multiprocessors() const override { return multiprocessors_; }
  size_t FreeBytes() override {
    size_t free = 0;
    size_t total = 0;
    Check(cudaMemGetInfo(&free, &total));
    return free;
  }

  Stream stream() override { return stream_; }
  absl::Status status() override { return status_; }
  void Synchronize() override { Check(cudaStreamSynchronize(stream_)); }

  Stream ForkStream() override {
    Order(stream_, side_stream_);
    return side_stream_;
  }
  void JoinStream() override { Order(side_stream_, stream_); }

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

  void Launch(const KernelLaunch& launch) override {
    if (!status_.ok()) return;
    std::visit([&](const auto& kernel) { LaunchKernel(kernel, launch.blocks); }, launch.kernel);
  }

  size_t SortScratchBytes(uint32_t count) override {
    WeightedSort sort{.count = count};
    Check(RunWeightedSort(sort, stream_));
    return sort.scratch_bytes;
  }
  void Sort(const WeightedSort& sort) override {
    WeightedSort copy = sort;
    Check(RunWeightedSort(copy, stream_));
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
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{.gridDim = blocks,
                                    .blockDim = Kernel::kThreads,
                                    .dynamicSmemBytes = sizeof(typename Kernel::Shared),
                                    .stream = stream_,
                                    .attrs = &overlap,
                                    .numAttrs = overlaps_launches_ ? 1U : 0U};
    Check(cudaLaunchKernelEx(&config, Run<Kernel>, kernel));
  }

  void Order(cudaStream_t first, cudaStream_t then) {
    Check(cudaEventRecord(event_, first));
    Check(cudaStreamWaitEvent(then, event_));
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
  int multiprocessors_ = 0;
  bool overlaps_launches_ = false;
  cudaStream_t stream_ = nullptr;
  cudaStream_t side_stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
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
