// Ranks laid out in a shape, and the groups that the layout defines.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/group_ranks.h"

namespace muster {

// One axis of a device matrix.
struct MeshAxis {
  // Stands for the extent that the number of devices leaves over.
  static constexpr int kInferred = -1;

  int extent = 1;
  // Optional. A letter or underscore, then letters, digits and underscores.
  std::string name;

  bool operator==(const MeshAxis&) const = default;
};

using MeshShape = std::vector<MeshAxis>;

// Reads `8`, `2x4`, `2,4` or `dp=2,tp=-1`. DeviceMatrix checks the values.
absl::StatusOr<MeshShape> ParseMeshShape(std::string_view text);
// `2x4`, or `dp=2,tp=4` when an axis has a name.
std::string FormatMeshShape(const MeshShape& shape);

// A list of devices (global ranks) laid out row-major: axis 0 varies slowest. Every group comes in
// the order of that list. All errors are INVALID_ARGUMENT.
class DeviceMatrix {
 public:
  static constexpr int kMaxDevices = 1 << 20;
  static constexpr int kMaxAxes = 32;
  // In a tensor map, a tensor dimension that is not split.
  static constexpr int kNotSplit = -1;

  // Devices 0, 1, 2, ..., as many as the shape holds. No extent can be inferred.
  static absl::StatusOr<DeviceMatrix> Create(MeshShape shape);
  // Devices 0 to world_size - 1. One extent may be inferred.
  static absl::StatusOr<DeviceMatrix> ForWorld(MeshShape shape, int world_size);
  // Any distinct, non-negative devices. One extent may be inferred.
  static absl::StatusOr<DeviceMatrix> ForDevices(MeshShape shape, std::vector<int> devices);

  // With every extent known.
  const MeshShape& shape() const { return shape_; }
  int axis_count() const { return static_cast<int>(shape_.size()); }
  int size() const { return devices_.size(); }
  const std::vector<int>& devices() const { return devices_.global_ranks(); }

  // The position, from the left, of the axis with this name or decimal position.
  absl::StatusOr<int> FindAxis(std::string_view axis) const;
  absl::StatusOr<std::vector<int>> Coordinates(int rank) const;

  // The ranks that differ from `rank` only on the given axes, which count from the left. Order and
  // repeats do not matter, and no axes gives {rank}.
  absl::StatusOr<std::vector<int>> GroupAlong(int rank, std::span<const int> axes) const;
  absl::StatusOr<std::vector<int>> GroupAlong(int rank, int axis) const;
  // The rank's group along each axis in turn.
  absl::StatusOr<std::vector<std::vector<int>>> AxisGroups(int rank) const;
  // Every group along the given axes, in the order of their first members.
  absl::StatusOr<std::vector<std::vector<int>>> AllGroupsAlong(std::span<const int> axes) const;

  // A tensor map has an entry for each tensor dimension: kNotSplit, or the axis that splits it,
  // counted from the RIGHT. Returns the ranks that hold the same slice as `rank`.
  absl::StatusOr<std::vector<int>> GroupByTensorMap(int rank, std::span<const int> map) const;
  // The axes, from the left, that the tensor map does not name: the tensor is replicated on them.
  absl::StatusOr<std::vector<int>> ReplicaAxes(std::span<const int> map) const;
  // Turns a count from the left into one from the right, and back.
  int MirrorAxis(int axis) const { return axis_count() - 1 - axis; }

 private:
  DeviceMatrix(MeshShape shape, GroupRanks devices);

  absl::StatusOr<int> Position(int rank) const;
  // For each axis, whether it is among `axes`.
  absl::StatusOr<std::vector<bool>> MarkAxes(std::span<const int> axes) const;
  int Coordinate(int position, int axis) const;
  // The position that has coordinate 0 on the free axes, and is otherwise the same.
  int FirstOfGroup(int position, const std::vector<bool>& free) const;
  std::vector<int> GroupFrom(int first, const std::vector<bool>& free) const;

  MeshShape shape_;
  GroupRanks devices_;
  std::vector<int> strides_;
};

}  // namespace muster
