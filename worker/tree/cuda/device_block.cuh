// The Block of kernels/block.h on a GPU, and the entry point of every kernel.
#pragma once

#include <cstdint>

#include <cub/block/block_scan.cuh>

namespace muster {

template <int kBlockThreads>
struct DeviceBlock {
  static constexpr int kThreads = kBlockThreads;

  template <typename T>
  struct Local {
    T own;

    __device__ T& operator[](int /*thread*/) { return own; }
  };

  __device__ uint32_t index() const { return blockIdx.x; }
  __device__ uint32_t count() const { return gridDim.x; }

  template <typename Work>
  __device__ __forceinline__ void Each(Work work) const {
    work(static_cast<int>(threadIdx.x));
  }

  template <typename Work>
  __device__ __forceinline__ void Phase(Work work) const {
    Each(work);
    __syncthreads();
  }

  template <typename T>
  __device__ __forceinline__ T Scan(Local<T>& values) const {
    using Scanner = cub::BlockScan<T, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scanner::TempStorage storage;
    T all;
    Scanner(storage).InclusiveScan(values.own, values.own, cuda::std::plus<>(), all);
    __syncthreads();
    return all;
  }

  __device__ __forceinline__ uint32_t Max(Local<uint32_t>& values) const {
    constexpr int kWarps = kThreads / 32;
    const uint32_t in_warp = __reduce_max_sync(~0U, values.own);
    if constexpr (kWarps == 1) return in_warp;
    __shared__ uint32_t by_warp[kWarps];
    if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = in_warp;
    __syncthreads();
    const uint32_t in_block = __reduce_max_sync(~0U, by_warp[threadIdx.x % kWarps]);
    __syncthreads();
    return in_block;
  }
};

template <typename Kernel>
constexpr int ResidentBlocks() {
  if constexpr (requires { Kernel::kResidentBlocks; }) return Kernel::kResidentBlocks;
  return 0;
}

// From sm_90 on, a kernel is set up while the one before it still runs.
template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, ResidentBlocks<Kernel>())
    Run(const __grid_constant__ Kernel kernel) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  extern __shared__ __align__(16) unsigned char shared[];
  DeviceBlock<Kernel::kThreads> block;
  kernel(block, *reinterpret_cast<typename Kernel::Shared*>(shared));
}

}  // namespace muster
