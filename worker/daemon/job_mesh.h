#pragma once

#include <absl/status/statusor.h>

#include "common/device_matrix.h"

namespace muster {

// A job's mesh is rows x features.
inline constexpr int kRowAxis = 0;
inline constexpr int kFeatureAxis = 1;

// `feature_blocks` is as in a job's spec, where 0 means 1.
inline absl::StatusOr<DeviceMatrix> JobMesh(int workers, int feature_blocks) {
  return DeviceMatrix::ForWorld(
      {{.extent = MeshAxis::kInferred, .name = "rows"},
       {.extent = feature_blocks > 0 ? feature_blocks : 1, .name = "features"}},
      workers);
}

}  // namespace muster
