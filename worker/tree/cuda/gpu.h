#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <variant>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/tree/cuda/gradient_kernels.h"
#include "worker/tree/cuda/histogram_kernels.h"
#include "worker/tree/cuda/row_kernels.h"
#include "worker/tree/cuda/split_kernels.h"

namespace muster {

using AnyKernel =
    std::variant<RankKernel, GradientKernel, PartitionKernel, AddValuesKernel, CountResidualsKernel,
                 WalkTreeKernel, ClearHistogramsKernel, AddRowsKernel, AddListedRowsKernel,
                 RunningTotalsKernel, SearchFeatureKernel, ChooseFeatureKernel>;

// One GPU and one stream on it. Work is queued in order, and its first failure stays in status().
class Gpu {
 public:
  // Freeing one waits for the stream.
  using Buffer = std::shared_ptr<void>;

  virtual ~Gpu() = default;

  virtual Stream stream() = 0;
  virtual absl::Status status() = 0;

  virtual absl::StatusOr<Buffer> Allocate(size_t bytes) = 0;
  // Host memory that the GPU can copy to and from while the host goes on.
  virtual absl::StatusOr<Buffer> AllocatePinned(size_t bytes) = 0;

  // Pinned memory is read or written when the stream gets there. Other host memory can only be a
  // source, and is read before the call returns.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  virtual void Zero(void* data, size_t bytes) = 0;
  virtual void Launch(const AnyKernel& kernel, uint32_t blocks) = 0;
};

}  // namespace muster
