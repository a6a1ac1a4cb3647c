#pragma once

#include <algorithm>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/str_format.h>

#include "common/device_matrix.h"

namespace muster {

// A job's mesh is rows x features.
inline constexpr int kRowAxis = 0;
inline constexpr int kFeatureAxis = 1;

// Whether the workers choose their mesh, once they know the data's shape. `feature_blocks` is as in
// a job's spec.
inline bool ChoosesMesh(int workers, int feature_blocks, bool on_gpus) {
  return feature_blocks == 0 && workers > 1 && !on_gpus;
}

// 0 feature blocks mean 1. If they do not divide the workers, as after a loss, the next lower
// number that does takes their place.
inline absl::StatusOr<DeviceMatrix> JobMesh(int workers, int feature_blocks) {
  int blocks = std::max(std::min(feature_blocks, workers), 1);
  while (workers % blocks != 0) --blocks;
  return DeviceMatrix::ForWorld(
      {{.extent = MeshAxis::kInferred, .name = "rows"}, {.extent = blocks, .name = "features"}},
      workers);
}

inline std::string DescribeJobMesh(const DeviceMatrix& mesh) {
  return absl::StrFormat("mesh %dx%d (rows x features)", mesh.shape()[kRowAxis].extent,
                         mesh.shape()[kFeatureAxis].extent);
}

}  // namespace muster
