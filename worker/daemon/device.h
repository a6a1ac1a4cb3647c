// Choosing the devices that a node's workers run on.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace muster {

// `auto`, `cpu`, `cuda` or `cuda:N`.
struct DeviceChoice {
  enum class Kind { kAuto, kCpu, kCuda };

  Kind kind = Kind::kAuto;
  std::optional<int> index;
};

absl::StatusOr<DeviceChoice> ParseDeviceChoice(std::string_view text);

// The GPUs that `choice` means among `visible` ones; none for the CPUs.
// FAILED_PRECONDITION: it asks for a GPU that is not there.
absl::StatusOr<std::vector<int>> SelectGpus(const DeviceChoice& choice, int visible);

// SelectGpus on this machine. A short-lived child counts the GPUs, so that this process never
// touches CUDA. It forks: call it before starting threads.
absl::StatusOr<std::vector<int>> FindGpus(const DeviceChoice& choice);

}  // namespace muster
