// Every objective and feature on real NCCL, against the CPU's bytes. Each rank is a process on GPU
// 0.
//
//   mesh_check ROW_BLOCKS FEATURE_BLOCKS NCCL_LIBRARY
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include <absl/strings/numbers.h>
#include <gtest/gtest.h>

#include "tests/support/rank_processes.h"
#include "tests/worker/tree/test_mesh.h"
#include "worker/tree/cuda/open_gpu.h"

namespace muster {
namespace {

constexpr int kLimitSeconds = 120;

void CheckRank(TestRank& self, int feature_blocks, const std::string& library) {
  alarm(kLimitSeconds);
  PoseAsHost(self.rank());
  const std::shared_ptr<Gpu> gpu = OpenGpu(0).value();
  const TestMesh mesh(self, feature_blocks, {.memory = Memory::kCuda, .nccl_library = library});
  const auto check = [&](const Problem& problem) {
    EXPECT_TRUE(Describe(mesh.Train(problem, gpu.get())) ==
                Describe(TrainAlone(problem, nullptr).value()));
  };
  for (const Problem& problem :
       ProblemsOfEveryObjective(/*each=*/2, /*rows=*/9600, /*features=*/40)) {
    SCOPED_TRACE(static_cast<int>(problem.params.loss.objective));
    check(problem);
  }
  check(ProblemWithLargeHistograms());
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  testing::InitGoogleTest();
  int rows = 0;
  int features = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[1], &rows) || !absl::SimpleAtoi(argv[2], &features)) {
    std::fprintf(stderr, "usage: mesh_check ROW_BLOCKS FEATURE_BLOCKS NCCL_LIBRARY\n");
    return 2;
  }
  std::vector<std::vector<int>> groups(features);
  for (int block = 0; block < features; ++block) {
    groups[block] = muster::RanksOfFeatureBlock(block, features, rows * features);
  }
  const std::vector<int> ends = muster::RunProcesses(
      rows * features, [&](muster::TestRank& self) { muster::CheckRank(self, features, argv[3]); },
      groups);
  return std::ranges::count(ends, 0) == std::ssize(ends) ? 0 : 1;
}
