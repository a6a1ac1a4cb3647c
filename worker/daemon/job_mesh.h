#pragma once

#include <algorithm>

#include <absl/status/statusor.h>

#include "common/device_matrix.h"

namespace muster {

// A job's mesh is rows x features.
inline constexpr int kRowAxis = 0;
inline constexpr int kFeatureAxis = 1;

// `feature_blocks` is as in a job's spec, where 0 means 1. If it does not divide the workers, as
// after a loss, the next lower number that does takes its place.
inline absl::StatusOr<DeviceMatrix> JobMesh(int workers, int feature_blocks) {
  int blocks = std::max(std::min(feature_blocks, workers), 1);
  while (workers % blocks != 0) --blocks;
  return DeviceMatrix::ForWorld(
      {{.extent = MeshAxis::kInferred, .name = "rows"}, {.extent = blocks, .name = "features"}},
      workers);
}

}  // namespace muster
