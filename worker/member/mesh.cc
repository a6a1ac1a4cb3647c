#include "worker/member/mesh.h"

#include <set>
#include <utility>

#include <absl/strings/str_join.h>

#include "common/status.h"
#include "common/tensor_layout.h"
#include "worker/member/world_state.h"

namespace muster {

Mesh::Mesh(std::weak_ptr<WorldState> world, std::string name, DeviceMatrix matrix, int rank)
    : world_(std::move(world)),
      name_(std::move(name)),
      matrix_(std::move(matrix)),
      rank_(rank),
      coordinates_(matrix_.Coordinates(rank).value()) {}

absl::StatusOr<Group> Mesh::Along(std::string_view axis) const { return Along({axis}); }

absl::StatusOr<Group> Mesh::Along(std::initializer_list<std::string_view> axes) const {
  std::vector<int> positions;
  for (const std::string_view axis : axes) {
    MUSTER_ASSIGN_OR_RETURN(positions.emplace_back(), matrix_.FindAxis(axis));
  }
  return AlongPositions(positions);
}

absl::StatusOr<Group> Mesh::AlongPositions(const std::vector<int>& axes) const {
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> ranks, matrix_.GroupAlong(rank_, axes));
  std::vector<std::string> labels;
  for (const int axis : std::set(axes.begin(), axes.end())) {
    const std::string& label = matrix_.shape()[axis].name;
    labels.push_back(label.empty() ? std::to_string(axis) : label);
  }
  const std::string name =
      absl::StrFormat("%s.%s.%d", name_, absl::StrJoin(labels, "-"), ranks.front());
  MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<WorldState> world, Reach(world_));
  return world->CreateGroup(name, std::move(ranks));
}

absl::StatusOr<Group> Mesh::Replicas(std::string_view tensor_map) const {
  MUSTER_ASSIGN_OR_RETURN(const TensorMap map, TensorMap::Parse(tensor_map, matrix_));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> axes, matrix_.ReplicaAxes(map.Flatten()));
  return AlongPositions(axes);
}

}  // namespace muster
