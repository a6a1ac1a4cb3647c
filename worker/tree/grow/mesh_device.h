#pragma once

#include <cstddef>
#include <cstdint>

#include <absl/status/statusor.h>

#include "common/status.h"
#include "worker/tree/kernels.h"
#include "worker/tree/mesh.h"

namespace muster {

// One rank's kernels, with the communicators that share their memory and their stream.
struct MeshDevice {
  Kernels& kernels;
  const TrainingMesh& mesh;

  absl::Status Wait() const { return kernels.Download(nullptr, 0).status(); }

  // Sums `count` records of nothing but int64_t along the row axis, and returns them on the host.
  template <typename T>
  absl::StatusOr<const T*> SumOverRowBlocks(T* records, size_t count) const {
    if (mesh.rows.size() > 1) {
      MUSTER_ASSIGN_OR_RETURN(Stream stream, kernels.ReadyStream(Kernels::Lane::kMain));
      MUSTER_RETURN_IF_ERROR(mesh.rows.AllReduce(records, records,
                                                 count * sizeof(T) / sizeof(int64_t),
                                                 DataType::kInt64, ReduceOp::kSum, stream));
    }
    MUSTER_ASSIGN_OR_RETURN(const void* sums, kernels.Download(records, count * sizeof(T)));
    return static_cast<const T*>(sums);
  }
};

}  // namespace muster
