#include "worker/daemon/job/mesh_choice.h"

#include <gtest/gtest.h>

namespace muster {
namespace {

constexpr double kGib = 0x1p30;

int BlocksFor(int64_t rows, int features, const Workers& workers) {
  const ShardSize table{.rows = rows, .dense_features = features, .total_bins = 255 * features};
  return ChooseFeatureBlocks(table, features, {.num_leaves = 255}, workers);
}

TEST(MeshChoice, CutsALongTableByRowsAndAWideOneByFeatures) {
  for (const bool on_one_host : {true, false}) {
    const Workers workers{.count = 4, .memory_bytes = 64 * kGib, .on_one_host = on_one_host};
    EXPECT_EQ(BlocksFor(20'000'000, 28, workers), 1);
    EXPECT_EQ(BlocksFor(50'000, 2000, workers), 4);
  }
}

TEST(MeshChoice, KeepsEnoughRowBlocksForTheRowsToFitInMemory) {
  EXPECT_EQ(BlocksFor(1'000'000, 2000, {.count = 4, .memory_bytes = 64 * kGib}), 4);
  EXPECT_EQ(BlocksFor(1'000'000, 2000, {.count = 4, .memory_bytes = 10 * kGib}), 2);
  EXPECT_EQ(BlocksFor(1'000'000, 2000, {.count = 4, .memory_bytes = kGib}), 1);
}

TEST(MeshChoice, DividesAnyNumberOfWorkersAndLeavesNoBlockWithoutAFeature) {
  for (int count = 1; count <= 40; ++count) {
    for (const int features : {1, 3, 28, 5000}) {
      const int blocks = BlocksFor(3000, features, {.count = count, .memory_bytes = kGib});
      EXPECT_EQ(count % blocks, 0);
      EXPECT_LE(blocks, features);
    }
  }
}

}  // namespace
}  // namespace muster
