#include "common/tensor_layout.h"

#include <algorithm>
#include <utility>

#include "common/status.h"

namespace muster {
namespace {

// How many parts a tensor map's entry cuts a dimension into.
int Parts(const DeviceMatrix& mesh, int entry) {
  return entry == DeviceMatrix::kNotSplit ? 1 : mesh.shape()[mesh.MirrorAxis(entry)].extent;
}

}  // namespace

absl::StatusOr<TensorMap> TensorMap::Create(const NestedShape& entries) {
  TensorMap map;
  for (size_t i = 0; i < entries.size(); ++i) {
    const NestedShape dimension =
        entries.is_leaf() ? NestedShape::Leaf({entries.values()[i]}) : entries.elements()[i];
    if (!dimension.is_leaf()) {
      return InvalidArgument("tensor map %s is nested more than two deep", entries.ToString());
    }
    std::vector<int>& axes = map.dimensions_.emplace_back();
    for (const int64_t entry : dimension.values()) {
      if (entry < DeviceMatrix::kNotSplit || entry >= DeviceMatrix::kMaxAxes) {
        return InvalidArgument("tensor map entry %d is out of range", entry);
      }
      axes.push_back(static_cast<int>(entry));
    }
    if (axes.empty()) axes.push_back(DeviceMatrix::kNotSplit);
  }
  return map;
}

absl::StatusOr<TensorMap> TensorMap::Parse(std::string_view text, const DeviceMatrix& mesh) {
  const auto read_axis = [&mesh](std::string_view name) -> absl::StatusOr<int64_t> {
    MUSTER_ASSIGN_OR_RETURN(const int axis, mesh.FindAxis(name));
    return mesh.MirrorAxis(axis);
  };
  MUSTER_ASSIGN_OR_RETURN(const NestedShape entries,
                          NestedShape::Parse(absl::StrFormat("[%s]", text), read_axis));
  const bool had_brackets = !entries.is_leaf() && entries.size() == 1;
  return Create(had_brackets ? entries.elements().front() : entries);
}

std::vector<int> TensorMap::Flatten() const {
  std::vector<int> entries;
  for (const auto& axes : dimensions_) entries.insert(entries.end(), axes.begin(), axes.end());
  return entries;
}

std::string TensorMap::ToString() const {
  const auto leaf = [](const std::vector<int>& v) {
    return NestedShape::Leaf({v.begin(), v.end()});
  };
  const std::vector<int> flat = Flatten();
  if (flat.size() == dimensions_.size()) return leaf(flat).ToString();
  std::vector<NestedShape> leaves(dimensions_.size());
  std::ranges::transform(dimensions_, leaves.begin(), leaf);
  return NestedShape::List(std::move(leaves)).ToString();
}

absl::StatusOr<std::vector<int64_t>> TensorMap::FlattenTensor(
    const DeviceMatrix& mesh, std::span<const int64_t> tensor) const {
  MUSTER_RETURN_IF_ERROR(CheckFits(mesh, tensor));
  std::vector<int64_t> flat;
  for (size_t d = 0; d < tensor.size(); ++d) {
    int64_t rest = tensor[d];
    for (const int outer : std::span(dimensions_[d]).first(dimensions_[d].size() - 1)) {
      flat.push_back(Parts(mesh, outer));
      rest /= flat.back();
    }
    flat.push_back(rest);
  }
  return flat;
}

absl::StatusOr<std::vector<IndexRange>> TensorMap::Slice(const DeviceMatrix& mesh, int rank,
                                                         std::span<const int64_t> tensor) const {
  MUSTER_RETURN_IF_ERROR(CheckFits(mesh, tensor));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> coordinates, mesh.Coordinates(rank));
  std::vector<IndexRange> slice;
  for (size_t d = 0; d < tensor.size(); ++d) {
    int64_t begin = 0;
    int64_t length = tensor[d];
    for (const int entry : dimensions_[d]) {
      if (entry == DeviceMatrix::kNotSplit) continue;
      length /= Parts(mesh, entry);
      begin += length * coordinates[mesh.MirrorAxis(entry)];
    }
    slice.push_back({begin, begin + length});
  }
  return slice;
}

absl::Status TensorMap::CheckFits(const DeviceMatrix& mesh, std::span<const int64_t> tensor) const {
  MUSTER_RETURN_IF_ERROR(mesh.ReplicaAxes(Flatten()).status());
  if (tensor.size() != dimensions_.size()) {
    return InvalidArgument("tensor map %s has %d dimensions, but the tensor has %d", ToString(),
                           dimensions_.size(), tensor.size());
  }
  std::vector<bool> used(mesh.axis_count());
  for (size_t d = 0; d < tensor.size(); ++d) {
    int parts = 1;
    for (const int entry : dimensions_[d]) {
      if (entry == DeviceMatrix::kNotSplit) continue;
      if (used[entry]) return InvalidArgument("tensor map %s uses %d twice", ToString(), entry);
      used[entry] = true;
      parts *= Parts(mesh, entry);
    }
    if (tensor[d] < 0 || tensor[d] % parts != 0) {
      return InvalidArgument("tensor dimension %d, of size %d, does not divide into %d equal parts",
                             d, tensor[d], parts);
    }
  }
  return absl::OkStatus();
}

}  // namespace muster
