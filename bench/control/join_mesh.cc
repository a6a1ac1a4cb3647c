// One of eight processes that join a 2x2x2 mesh and all-reduce along each axis. It says that it is
// ready, starts on a line of input, prints the monotonic time when it is done, and ends with its
// input. torch_peer.py does the same.
#include <chrono>
#include <iostream>
#include <string>

#include <muster/muster.h>

absl::Status Run() {
  std::string line;
  std::cout << "ready\n" << std::flush;
  std::getline(std::cin, line);
  MUSTER_ASSIGN_OR_RETURN(muster::World world, muster::World::Join());
  MUSTER_ASSIGN_OR_RETURN(const muster::Mesh mesh, world.CreateMesh("bench", "2x2x2"));
  for (const char* axis : {"0", "1", "2"}) {
    MUSTER_ASSIGN_OR_RETURN(const muster::Group group, mesh.Along(axis));
    float value = 1;
    MUSTER_RETURN_IF_ERROR(group.AllReduce(value));
    if (value != 2) return absl::DataLossError("the sum is wrong");
  }
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  std::cout << std::to_string(now.count()) << '\n' << std::flush;
  std::getline(std::cin, line);
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
