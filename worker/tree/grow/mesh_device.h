#pragma once

#include <cstddef>
#include <cstdint>

#include <absl/status/statusor.h>

#include "common/status.h"
#include "worker/comm/communicator.h"
#include "worker/tree/kernels.h"

namespace muster {

// One rank's kernels, with the communicators that share their memory and their stream.
struct MeshDevice {
  Kernels& kernels;
  Communicator& world;
  Communicator& rows;

  template <typename T>
  absl::Status Allocate(size_t count, T*& array) const {
    MUSTER_ASSIGN_OR_RETURN(void* memory, kernels.Allocate(count * sizeof(T)));
    array = static_cast<T*>(memory);
    return absl::OkStatus();
  }

  absl::Status Wait() const {
    MUSTER_RETURN_IF_ERROR(world.Wait(kernels.stream()));
    // The stream is idle by now, but an aborted collective also ends: only its communicator knows.
    MUSTER_RETURN_IF_ERROR(rows.Wait(kernels.stream()));
    return kernels.status();
  }

  // Sums `count` records of nothing but int64_t along the row axis, and returns them on the host.
  template <typename T>
  absl::StatusOr<const T*> SumOverRowBlocks(T* records, size_t count) const {
    MUSTER_RETURN_IF_ERROR(kernels.status());
    MUSTER_RETURN_IF_ERROR(rows.AllReduce(records, records, count * sizeof(T) / sizeof(int64_t),
                                          DataType::kInt64, ReduceOp::kSum, kernels.stream()));
    const void* sums = kernels.Download(records, count * sizeof(T));
    MUSTER_RETURN_IF_ERROR(Wait());
    return static_cast<const T*>(sums);
  }
};

}  // namespace muster
