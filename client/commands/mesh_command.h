// `muster mesh`: the groups of a device matrix.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

namespace muster {

// The command's arguments, as typed. Lists are comma-separated, and may be empty.
struct MeshArguments {
  std::string shape;                      // `2x4` or `dp=2,tp=4`
  std::optional<int> rank;                // without it, every group is shown
  std::optional<std::string> devices;     // without it, 0, 1, 2, ...
  std::optional<std::string> along;       // axes by name, or by position from the left
  std::optional<std::string> tensor_map;  // `-1,0` or `[[2], [1, 0]]`
  std::optional<std::string> tensor;      // a tensor's shape, to show slices instead of groups
  bool json = false;
};

// Every error is INVALID_ARGUMENT: a wrong call.
absl::Status RunMesh(const MeshArguments& arguments);

}  // namespace muster
