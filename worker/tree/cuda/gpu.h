#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"

namespace muster {

struct KernelLaunch;

// Sorts pairs by key, and takes the running totals of their weights in that order.
struct WeightedSort {
  uint32_t count;
  const uint64_t* keys;
  const int64_t* weights;
  uint64_t* sorted_keys;
  int64_t* running_weights;
  void* scratch;
  size_t scratch_bytes;
};

// One GPU and a stream on it. Work is queued in order, and its first failure stays in status().
class Gpu {
 public:
  // Freeing one waits for the stream.
  using Buffer = std::shared_ptr<void>;

  virtual ~Gpu() = default;

  virtual int multiprocessors() const = 0;
  virtual size_t FreeBytes() = 0;

  virtual Stream stream() = 0;
  virtual absl::Status status() = 0;
  // Cannot be aborted, so it is not for a stream with a collective on it.
  virtual void Synchronize() = 0;
  // A second stream, whose later work follows what is on the first by now.
  virtual Stream ForkStream() = 0;
  // The reverse.
  virtual void JoinStream() = 0;

  // RESOURCE_EXHAUSTED leaves the GPU fit for use.
  virtual absl::StatusOr<Buffer> Allocate(size_t bytes) = 0;
  // Host memory that kernels and copies can use while the host goes on.
  virtual absl::StatusOr<Buffer> AllocatePinned(size_t bytes) = 0;

  // Pinned memory is read or written when the stream gets there. Other host memory can only be a
  // source, and is read before the call returns.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  virtual void Zero(void* data, size_t bytes) = 0;
  virtual void Launch(const KernelLaunch& launch) = 0;

  virtual size_t SortScratchBytes(uint32_t count) = 0;
  virtual void Sort(const WeightedSort& sort) = 0;
};

}  // namespace muster
