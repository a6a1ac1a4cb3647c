#include "client/commands/mesh_command.h"

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "common/device_matrix.h"
#include "common/status.h"
#include "common/tensor_layout.h"

namespace muster {
namespace {

using Groups = std::vector<std::vector<int>>;

std::vector<std::string> SplitList(const std::string& text, const char* separators = ",") {
  if (absl::StripAsciiWhitespace(text).empty()) return {};
  std::vector<std::string> items = absl::StrSplit(text, absl::ByAnyChar(separators));
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

template <typename Integer>
absl::StatusOr<std::vector<Integer>> ParseIntegers(std::string_view option,
                                                   const std::vector<std::string>& items) {
  std::vector<Integer> values;
  for (const std::string& item : items) {
    if (!absl::SimpleAtoi(item, &values.emplace_back())) {
      return InvalidArgument("%s: '%s' is not an integer", option, absl::CHexEscape(item));
    }
  }
  return values;
}

absl::StatusOr<DeviceMatrix> MakeMesh(const MeshArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(MeshShape shape, ParseMeshShape(arguments.shape));
  if (!arguments.devices) return DeviceMatrix::Create(std::move(shape));
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> devices,
                          ParseIntegers<int>("--devices", SplitList(*arguments.devices)));
  return DeviceMatrix::ForDevices(std::move(shape), std::move(devices));
}

// The axes that vary within a group, from --along or --tensor-map.
absl::StatusOr<std::vector<int>> GroupAxes(const DeviceMatrix& mesh,
                                           const MeshArguments& arguments) {
  if (arguments.tensor_map) {
    MUSTER_ASSIGN_OR_RETURN(const TensorMap map, TensorMap::Parse(*arguments.tensor_map, mesh));
    return mesh.ReplicaAxes(map.Flatten());
  }
  std::vector<int> axes;
  for (const std::string& axis : SplitList(*arguments.along)) {
    MUSTER_ASSIGN_OR_RETURN(axes.emplace_back(), mesh.FindAxis(axis));
  }
  return axes;
}

std::string AxisLabel(const DeviceMatrix& mesh, int axis) {
  const std::string& name = mesh.shape()[axis].name;
  return name.empty() ? absl::StrCat("axis ", axis) : name;
}

std::string JsonList(const std::vector<std::string>& items) {
  return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
}

std::string FormatGroup(const std::vector<int>& group, bool json) {
  return json ? absl::StrCat("[", absl::StrJoin(group, ", "), "]") : absl::StrJoin(group, " ");
}

std::string JsonGroups(const Groups& groups) {
  std::vector<std::string> items;
  for (const auto& group : groups) items.push_back(FormatGroup(group, /*json=*/true));
  return JsonList(items);
}

// A, B, ..., Z, AA, AB, ...
std::string GroupLabel(size_t index) {
  constexpr size_t kLetters = 26;
  const char last = static_cast<char>('A' + index % kLetters);
  return (index < kLetters ? "" : GroupLabel(index / kLetters - 1)) + last;
}

// The devices in rows along the last axis, each marked with its group, and then the groups.
absl::StatusOr<std::string> DrawGroups(const DeviceMatrix& mesh, const std::vector<int>& axes) {
  MUSTER_ASSIGN_OR_RETURN(const Groups groups, mesh.AllGroupsAlong(axes));
  MUSTER_ASSIGN_OR_RETURN(const GroupRanks positions, GroupRanks::Create(mesh.devices()));
  std::vector<std::string> cells(mesh.size());
  std::string legend;
  size_t width = 0;
  for (size_t g = 0; g < groups.size(); ++g) {
    absl::StrAppend(&legend, "  ", GroupLabel(g), ": ", FormatGroup(groups[g], false), "\n");
    for (const int rank : groups[g]) {
      std::string& cell = cells[*positions.GroupRank(rank)];
      cell = absl::StrCat(rank, ":", GroupLabel(g));
      width = std::max(width, cell.size());
    }
  }
  std::vector<std::string> labels(axes.size());
  std::ranges::transform(axes, labels.begin(), [&](int axis) { return AxisLabel(mesh, axis); });
  std::string picture =
      absl::StrFormat("mesh %s along %s: %d group%s of %d\n", FormatMeshShape(mesh.shape()),
                      axes.empty() ? "no axis" : absl::StrJoin(labels, " and "), groups.size(),
                      groups.size() == 1 ? "" : "s", groups.front().size());
  const int row = mesh.shape().back().extent;
  const int plane = mesh.axis_count() < 2 ? row : row * mesh.shape()[mesh.axis_count() - 2].extent;
  for (int position = 0; position < mesh.size();) {
    absl::StrAppendFormat(&picture, "  %*s", static_cast<int>(width), cells[position++]);
    if (position % row == 0) picture += position % plane == 0 ? "\n\n" : "\n";
  }
  legend.pop_back();
  return picture + legend;
}

absl::StatusOr<std::string> ShowGroups(const DeviceMatrix& mesh, const std::vector<int>& axes,
                                       const MeshArguments& arguments) {
  if (arguments.rank) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<int> group, mesh.GroupAlong(*arguments.rank, axes));
    return FormatGroup(group, arguments.json);
  }
  if (!arguments.json) return DrawGroups(mesh, axes);
  MUSTER_ASSIGN_OR_RETURN(const Groups groups, mesh.AllGroupsAlong(axes));
  return JsonGroups(groups);
}

absl::StatusOr<std::string> ShowEachAxis(const DeviceMatrix& mesh, const MeshArguments& arguments) {
  std::vector<std::string> parts;
  for (int axis = 0; axis < mesh.axis_count(); ++axis) {
    MUSTER_ASSIGN_OR_RETURN(const std::string part, ShowGroups(mesh, {axis}, arguments));
    const bool labelled = arguments.rank && !arguments.json;
    parts.push_back(labelled ? absl::StrCat(AxisLabel(mesh, axis), ": ", part) : part);
  }
  return arguments.json ? JsonList(parts) : absl::StrJoin(parts, arguments.rank ? "\n" : "\n\n");
}

absl::StatusOr<std::string> ShowSlices(const DeviceMatrix& mesh, const MeshArguments& arguments) {
  if (!arguments.tensor_map) return InvalidArgument("--tensor needs --tensor-map");
  MUSTER_ASSIGN_OR_RETURN(const TensorMap map, TensorMap::Parse(*arguments.tensor_map, mesh));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int64_t> tensor,
                          ParseIntegers<int64_t>("--tensor", SplitList(*arguments.tensor, ",x")));
  std::vector<std::string> slices;
  for (const int rank : arguments.rank ? std::vector{*arguments.rank} : mesh.devices()) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<IndexRange> slice, map.Slice(mesh, rank, tensor));
    std::vector<std::string> ranges(slice.size());
    std::ranges::transform(slice, ranges.begin(), [&](const IndexRange& range) {
      return arguments.json ? absl::StrFormat("[%d, %d]", range.begin, range.end)
                            : absl::StrFormat("%d:%d", range.begin, range.end);
    });
    const bool labelled = !arguments.rank && !arguments.json;
    slices.push_back((labelled ? absl::StrCat("rank ", rank, ": ") : "") + JsonList(ranges));
  }
  return arguments.json && !arguments.rank ? JsonList(slices) : absl::StrJoin(slices, "\n");
}

absl::StatusOr<std::string> Show(const MeshArguments& arguments) {
  if (arguments.along && arguments.tensor_map) {
    return InvalidArgument("give --along or --tensor-map, not both");
  }
  MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix mesh, MakeMesh(arguments));
  if (arguments.tensor) return ShowSlices(mesh, arguments);
  if (!arguments.along && !arguments.tensor_map) return ShowEachAxis(mesh, arguments);
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> axes, GroupAxes(mesh, arguments));
  return ShowGroups(mesh, axes, arguments);
}

}  // namespace

absl::Status RunMesh(const MeshArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const std::string text, Show(arguments));
  std::cout << text << '\n';
  return absl::OkStatus();
}

}  // namespace muster
