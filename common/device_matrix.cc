#include "common/device_matrix.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "common/status.h"

namespace muster {
namespace {

bool IsAxisName(const std::string& name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// Checks the axes, and returns the product of the extents that are given.
absl::StatusOr<int> KnownSize(const MeshShape& shape) {
  if (shape.empty() || shape.size() > DeviceMatrix::kMaxAxes) {
    return InvalidArgument("a mesh has 1 to %d axes, not %d", DeviceMatrix::kMaxAxes, shape.size());
  }
  for (const MeshAxis& axis : shape) {
    if (axis.name.empty()) continue;
    if (!IsAxisName(axis.name)) {
      return InvalidArgument("axis name '%s' must be letters, digits and _, with no digit first",
                             absl::CHexEscape(axis.name));
    }
    if (std::ranges::count(shape, axis.name, &MeshAxis::name) > 1) {
      return InvalidArgument("two axes are named %s", axis.name);
    }
  }
  if (std::ranges::count(shape, MeshAxis::kInferred, &MeshAxis::extent) > 1) {
    return InvalidArgument("mesh %s has more than one extent to infer", FormatMeshShape(shape));
  }
  int64_t size = 1;
  for (const MeshAxis& axis : shape) {
    if (axis.extent == MeshAxis::kInferred) continue;
    if (axis.extent < 1) {
      return InvalidArgument("mesh %s has an extent of %d", FormatMeshShape(shape), axis.extent);
    }
    size *= axis.extent;
    if (size > DeviceMatrix::kMaxDevices) {
      return InvalidArgument("mesh %s has more than %d devices", FormatMeshShape(shape),
                             DeviceMatrix::kMaxDevices);
    }
  }
  return static_cast<int>(size);
}

absl::Status CheckDeviceCount(int64_t count) {
  if (count >= 1 && count <= DeviceMatrix::kMaxDevices) return absl::OkStatus();
  return InvalidArgument("a mesh has 1 to %d devices, not %d", DeviceMatrix::kMaxDevices, count);
}

}  // namespace

absl::StatusOr<MeshShape> ParseMeshShape(std::string_view text) {
  const std::string spelled(text);
  // A name may contain an x, so named axes are separated by commas alone.
  const char* separators = text.find('=') == std::string_view::npos ? ",xX" : ",";
  MeshShape shape;
  for (absl::string_view part : absl::StrSplit(spelled, absl::ByAnyChar(separators))) {
    MeshAxis& axis = shape.emplace_back();
    const size_t equals = part.find('=');
    const bool named = equals != absl::string_view::npos;
    if (named) {
      axis.name = std::string(absl::StripAsciiWhitespace(part.substr(0, equals)));
      part.remove_prefix(equals + 1);
    }
    if ((named && axis.name.empty()) || !absl::SimpleAtoi(part, &axis.extent)) {
      return InvalidArgument("'%s' is not a mesh shape such as 2x4 or dp=2,tp=4",
                             absl::CHexEscape(spelled));
    }
  }
  return shape;
}

std::string FormatMeshShape(const MeshShape& shape) {
  const bool named = std::ranges::any_of(shape, [](const MeshAxis& a) { return !a.name.empty(); });
  return absl::StrJoin(shape, named ? "," : "x", [](std::string* out, const MeshAxis& axis) {
    absl::StrAppend(out, axis.name, axis.name.empty() ? "" : "=", axis.extent);
  });
}

DeviceMatrix::DeviceMatrix(MeshShape shape, GroupRanks devices)
    : shape_(std::move(shape)), devices_(std::move(devices)) {
  int stride = size();
  for (const MeshAxis& axis : shape_) strides_.push_back(stride /= axis.extent);
}

absl::StatusOr<DeviceMatrix> DeviceMatrix::Create(MeshShape shape) {
  MUSTER_ASSIGN_OR_RETURN(const int size, KnownSize(shape));
  if (std::ranges::count(shape, MeshAxis::kInferred, &MeshAxis::extent) > 0) {
    return InvalidArgument("mesh %s needs a list of devices to infer an extent from",
                           FormatMeshShape(shape));
  }
  return ForWorld(std::move(shape), size);
}

absl::StatusOr<DeviceMatrix> DeviceMatrix::ForWorld(MeshShape shape, int world_size) {
  MUSTER_RETURN_IF_ERROR(CheckDeviceCount(world_size));
  std::vector<int> devices(world_size);
  std::iota(devices.begin(), devices.end(), 0);
  return ForDevices(std::move(shape), std::move(devices));
}

absl::StatusOr<DeviceMatrix> DeviceMatrix::ForDevices(MeshShape shape, std::vector<int> devices) {
  MUSTER_RETURN_IF_ERROR(CheckDeviceCount(std::ssize(devices)));
  MUSTER_ASSIGN_OR_RETURN(const int known, KnownSize(shape));
  MUSTER_ASSIGN_OR_RETURN(GroupRanks ranks, GroupRanks::Create(std::move(devices)));
  const auto inferred = std::ranges::find(shape, MeshAxis::kInferred, &MeshAxis::extent);
  if (inferred == shape.end() ? ranks.size() != known : ranks.size() % known != 0) {
    return InvalidArgument("mesh %s does not fit %d devices: it takes %s%d", FormatMeshShape(shape),
                           ranks.size(), inferred == shape.end() ? "" : "a multiple of ", known);
  }
  if (inferred != shape.end()) inferred->extent = ranks.size() / known;
  return DeviceMatrix(std::move(shape), std::move(ranks));
}

absl::StatusOr<int> DeviceMatrix::FindAxis(std::string_view axis) const {
  const std::string spelled(axis);
  if (int position = 0; absl::SimpleAtoi(spelled, &position)) {
    MUSTER_RETURN_IF_ERROR(MarkAxes({&position, 1}).status());
    return position;
  }
  const auto found = std::ranges::find(shape_, spelled, &MeshAxis::name);
  if (spelled.empty() || found == shape_.end()) {
    return InvalidArgument("mesh %s has no axis '%s'", FormatMeshShape(shape_),
                           absl::CHexEscape(spelled));
  }
  return static_cast<int>(found - shape_.begin());
}

absl::StatusOr<std::vector<int>> DeviceMatrix::Coordinates(int rank) const {
  MUSTER_ASSIGN_OR_RETURN(const int position, Position(rank));
  std::vector<int> coordinates(shape_.size());
  for (int axis = 0; axis < axis_count(); ++axis) coordinates[axis] = Coordinate(position, axis);
  return coordinates;
}

absl::StatusOr<std::vector<int>> DeviceMatrix::GroupAlong(int rank,
                                                          std::span<const int> axes) const {
  MUSTER_ASSIGN_OR_RETURN(const int position, Position(rank));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<bool> free, MarkAxes(axes));
  return GroupFrom(FirstOfGroup(position, free), free);
}

absl::StatusOr<std::vector<int>> DeviceMatrix::GroupAlong(int rank, int axis) const {
  return GroupAlong(rank, std::span(&axis, 1));
}

absl::StatusOr<std::vector<std::vector<int>>> DeviceMatrix::AxisGroups(int rank) const {
  std::vector<std::vector<int>> groups(shape_.size());
  for (int axis = 0; axis < axis_count(); ++axis) {
    MUSTER_ASSIGN_OR_RETURN(groups[axis], GroupAlong(rank, axis));
  }
  return groups;
}

absl::StatusOr<std::vector<std::vector<int>>> DeviceMatrix::AllGroupsAlong(
    std::span<const int> axes) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<bool> free, MarkAxes(axes));
  std::vector<std::vector<int>> groups;
  for (int position = 0; position < size(); ++position) {
    if (FirstOfGroup(position, free) == position) groups.push_back(GroupFrom(position, free));
  }
  return groups;
}

absl::StatusOr<std::vector<int>> DeviceMatrix::GroupByTensorMap(int rank,
                                                                std::span<const int> map) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> axes, ReplicaAxes(map));
  return GroupAlong(rank, axes);
}

absl::StatusOr<std::vector<int>> DeviceMatrix::ReplicaAxes(std::span<const int> map) const {
  std::vector<int> axes(shape_.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (const int entry : map) {
    if (entry < kNotSplit || entry >= axis_count()) {
      return InvalidArgument("tensor map entry %d is out of range: mesh %s takes -1 to %d", entry,
                             FormatMeshShape(shape_), axis_count() - 1);
    }
    if (entry != kNotSplit) std::erase(axes, MirrorAxis(entry));
  }
  return axes;
}

absl::StatusOr<int> DeviceMatrix::Position(int rank) const {
  absl::StatusOr<int> position = devices_.GroupRank(rank);
  if (position.ok()) return position;
  return InvalidArgument("rank %d is not among the devices of mesh %s", rank,
                         FormatMeshShape(shape_));
}

absl::StatusOr<std::vector<bool>> DeviceMatrix::MarkAxes(std::span<const int> axes) const {
  std::vector<bool> marked(shape_.size());
  for (const int axis : axes) {
    if (axis < 0 || axis >= axis_count()) {
      return InvalidArgument("axis %d is out of range: mesh %s has axes 0 to %d", axis,
                             FormatMeshShape(shape_), axis_count() - 1);
    }
    marked[axis] = true;
  }
  return marked;
}

int DeviceMatrix::Coordinate(int position, int axis) const {
  return position / strides_[axis] % shape_[axis].extent;
}

int DeviceMatrix::FirstOfGroup(int position, const std::vector<bool>& free) const {
  for (int axis = 0; axis < axis_count(); ++axis) {
    if (free[axis]) position -= Coordinate(position, axis) * strides_[axis];
  }
  return position;
}

std::vector<int> DeviceMatrix::GroupFrom(int first, const std::vector<bool>& free) const {
  // Repeating the positions so far along each free axis, fastest first, keeps them ascending.
  std::vector<int> members = {first};
  for (int axis = axis_count() - 1; axis >= 0; --axis) {
    if (!free[axis]) continue;
    const size_t inner = members.size();
    members.resize(inner * shape_[axis].extent);
    for (size_t i = inner; i < members.size(); ++i)
      members[i] = members[i - inner] + strides_[axis];
  }
  for (int& member : members) member = devices()[member];
  return members;
}

}  // namespace muster
