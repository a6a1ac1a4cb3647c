#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/gpu_arrays.h"
#include "worker/tree/cuda/kernel_launch.h"
#include "worker/tree/mesh.h"

namespace muster {

// Gathers launches and the lists that they read, so that a whole round's lists travel in one copy.
// After a failure, which status() then holds, it launches nothing.
class GpuQueue {
 public:
  struct Transfer {
    const void* data;
    size_t bytes;  // A multiple of 8.
  };

  // `list_bytes` is the most that one batch sends. The arguments outlive the queue.
  GpuQueue(Gpu& gpu, GpuArrays& arrays, const TrainingMesh& mesh, size_t list_bytes);
  GpuQueue(const GpuQueue&) = delete;
  ~GpuQueue();

  Gpu& gpu() const { return gpu_; }
  absl::Status status() const { return status_.ok() ? arrays_.status() : status_; }

  // Sends come in batches, each begun by Wait or by this, which waits if there is too little room.
  void StartBatch();
  // The copy is for the launches and downloads of this batch.
  template <typename Range, typename T = std::ranges::range_value_t<Range>>
  T* Send(const Range& values) {
    return reinterpret_cast<T*>(SendBytes(std::as_bytes(std::span(values))));
  }

  void Launch(const AnyKernel& kernel, uint32_t blocks);
  // For a kernel that shares out `items` by ForEachInLaunch.
  template <typename Kernel>
  void LaunchFor(const Kernel& kernel, uint32_t items) {
    Launch(kernel, std::min(DivideUp(items, Kernel::kThreads), 16U * gpu_.multiprocessors()));
  }
  void Zero(void* data, size_t bytes);

  // Puts on the GPU's stream all that has been gathered.
  void Flush();
  // Flushes. Work on the side stream runs beside later launches, until the other is asked for.
  absl::StatusOr<Stream> StreamForCollective(bool side);
  // Makes room for downloads of up to `bytes` in all.
  void ReserveDownload(size_t bytes);
  // Waits for all work. Returns up to two transfers, one after another, which last until the next
  // call.
  absl::StatusOr<const std::byte*> Wait(std::initializer_list<Transfer> downloads = {});

 private:
  std::byte* SendBytes(std::span<const std::byte> bytes);

  Gpu& gpu_;
  GpuArrays& arrays_;
  const TrainingMesh& mesh_;
  absl::Status status_;
  std::vector<KernelLaunch> launches_;
  bool forked_ = false;
  bool collective_queued_ = false;

  // The lists in pinned memory, and their copy on the GPU.
  size_t batch_bytes_;
  std::byte* host_lists_;
  std::byte* lists_;
  size_t flushed_ = 0;
  size_t sent_ = 0;

  std::byte* download_ = nullptr;
  size_t download_bytes_ = 0;
};

}  // namespace muster
