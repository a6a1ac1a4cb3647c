#pragma once

#include <absl/status/statusor.h>

#include "common/status.h"
#include "proto/job.pb.h"
#include "worker/daemon/device.h"

namespace muster {

// The kind of workers that a client asks a cluster for.
inline absl::StatusOr<v1::DeviceKind> DeviceKindOf(const DeviceChoice& device) {
  if (device.index) return InvalidArgument("a cluster chooses the GPUs itself: use --device cuda");
  if (device.kind == DeviceChoice::Kind::kAuto) return v1::DEVICE_KIND_UNSPECIFIED;
  return device.kind == DeviceChoice::Kind::kCpu ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_CUDA;
}

}  // namespace muster
