// Sums the ranks along each axis of a mesh, such as dp=2,pp=2,tp=2. See docs/library.md.
#include <iostream>
#include <string>

#include <muster/muster.h>

absl::Status Run(const std::string& shape) {
  MUSTER_ASSIGN_OR_RETURN(muster::World world, muster::World::Join());
  MUSTER_ASSIGN_OR_RETURN(const muster::Mesh mesh, world.CreateMesh("model", shape));
  std::string line = "rank " + std::to_string(world.rank());
  for (int axis = 0; axis < mesh.matrix().axis_count(); ++axis) {
    MUSTER_ASSIGN_OR_RETURN(const muster::Group group, mesh.AlongPositions({axis}));
    int sum = world.rank();
    MUSTER_RETURN_IF_ERROR(group.AllReduce(sum));
    line += " " + group.name() + "=" + std::to_string(sum);
  }
  std::cout << line + "\n";
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : "dp=-1");
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
