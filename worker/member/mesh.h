#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/device_matrix.h"
#include "worker/member/group.h"

namespace muster {

class WorldState;

// A named device matrix over a world's ranks, as one of them sees it. A group is created when it is
// first asked for, which waits for no other rank. Its name has the mesh's name, the axes and its
// first rank, such as "model.tp.4". An axis is a name, or a decimal position from the left.
class Mesh {
 public:
  Mesh(std::weak_ptr<WorldState> world, std::string name, DeviceMatrix matrix, int rank);

  const std::string& name() const { return name_; }
  const DeviceMatrix& matrix() const { return matrix_; }
  // This rank's.
  const std::vector<int>& coordinates() const { return coordinates_; }

  // The ranks that differ from this one only on the given axes.
  absl::StatusOr<Group> Along(std::string_view axis) const;
  absl::StatusOr<Group> Along(std::initializer_list<std::string_view> axes) const;
  absl::StatusOr<Group> AlongPositions(const std::vector<int>& axes) const;
  // The ranks that hold the same slice of a tensor as this one, for a map such as "[-1, tp]".
  absl::StatusOr<Group> Replicas(std::string_view tensor_map) const;

 private:
  std::weak_ptr<WorldState> world_;
  std::string name_;
  DeviceMatrix matrix_;
  int rank_;
  std::vector<int> coordinates_;
};

}  // namespace muster
