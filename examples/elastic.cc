// Counts steps together, and goes on when members come and go. See docs/library.md.
#include <chrono>
#include <iostream>
#include <thread>

#include <muster/muster.h>

constexpr int kSteps = 100'000;

// One epoch's share of the work.
absl::Status Work(const muster::World& world, int& step) {
  // A newcomer takes over the state of those that have come furthest.
  MUSTER_RETURN_IF_ERROR(world.everyone().AllReduce(step, muster::ReduceOp::kMax));
  std::cout << "rank " << world.rank() << " of " << world.size() << " at step " << step << '\n'
            << std::flush;
  for (; step < kSteps; ++step) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    float gradient = 1;
    MUSTER_RETURN_IF_ERROR(world.everyone().AllReduce(gradient));
  }
  return absl::OkStatus();
}

absl::Status Run() {
  MUSTER_ASSIGN_OR_RETURN(muster::World world, muster::World::Join());
  int step = 0;
  absl::Status status;
  while (absl::IsUnavailable(status = Work(world, step))) {
    std::cout << status.message() << '\n' << std::flush;
    MUSTER_RETURN_IF_ERROR(world.Rejoin());
  }
  return status;
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
