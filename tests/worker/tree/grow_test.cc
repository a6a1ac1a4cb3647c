// The room that the grower plans for histograms, and how ranks exchange them.

#include <algorithm>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/ranks.h"
#include "worker/tree/grow/growth_plan.h"
#include "worker/tree/grow/packed_exchange.h"
#include "worker/tree/grow/packed_histogram.h"

namespace muster {
namespace {

TEST(GrowthPlan, KeepsAVeryWideTablesHistogramsWithinTheBudget) {
  constexpr size_t kBins = size_t{24000} * 255;
  const GrowthPlan plan({.num_leaves = 1000}, kBins, /*owners=*/1);
  EXPECT_LE(plan.total_blocks * kBins * sizeof(GradientSum), size_t{1} << 30);
}

// Each entry repeats the one before with the chance given, and otherwise has `bits` bits.
std::vector<GradientSum> RandomBlock(std::mt19937_64& random, size_t size, int bits,
                                     double repeats) {
  std::vector<GradientSum> block(size);
  GradientSum entry{};
  for (GradientSum& place : block) {
    if (!std::bernoulli_distribution(repeats)(random)) {
      entry = {static_cast<int64_t>(random()) >> (64 - bits),
               static_cast<int64_t>(random() >> (64 - bits))};
    }
    place = entry;
  }
  return block;
}

TEST(PackedHistogram, KeepsEveryEntryInJustTheWordsThatItPlans) {
  std::mt19937_64 random(1);
  for (size_t size = 1; size < 200; ++size) {
    for (const int bits : {32, 33, 62}) {
      const std::vector<GradientSum> block = RandomBlock(random, size, bits, size % 5 / 4.0);
      const PackingPlan plan = PlanPacking(block);
      std::vector<uint64_t> words(plan.words + 1, 7);
      Pack(block, plan.packing, words.data());
      ASSERT_EQ(words.back(), 7);
      words.back() = 8;
      std::vector<GradientSum> sums(size, {1, 2});
      AddPacked(words.data(), plan.packing, sums);
      for (size_t i = 0; i < size; ++i) ASSERT_EQ(sums[i], (block[i] + GradientSum{1, 2}));
    }
  }
}

TEST(PackedHistogram, ShrinksWithTheEntriesAndTheirNumber) {
  std::mt19937_64 random(1);
  EXPECT_EQ(PlanPacking(RandomBlock(random, 640, 33, 0)).words, 1280);
  EXPECT_EQ(PlanPacking(RandomBlock(random, 640, 32, 0)).words, 640);
  EXPECT_EQ(PlanPacking(RandomBlock(random, 640, 32, 1)).words, 11);
  for (const GradientSum beyond :
       {GradientSum{INT32_MIN - 1LL, 0}, {INT32_MAX + 1LL, 0}, {0, -1}}) {
    EXPECT_FALSE(PlanPacking(std::span(&beyond, 1)).packing.narrow);
  }
}

// The ranks' messages differ in length, and each exchange's from the last one's.
TEST(PackedExchange, SumsBlocksHoweverWrongItsGuess) {
  constexpr int kRanks = 3;
  constexpr int kMostNodes = 48;
  const std::vector<FeatureBins> features(50, {.upper_bounds = std::vector<double>(255)});
  RunRanks(kRanks, [&](Communicator& rows) {
    const HistogramLayout layout(features, {}, {.row_blocks = kRanks, .row_block = rows.rank()});
    std::vector<uint64_t> buffer(PackedExchange::BufferWords(layout, kMostNodes));
    PackedExchange exchange(rows, layout, buffer);
    std::mt19937_64 random(rows.rank());
    const size_t size = layout.block_size();
    for (const int nodes : {1, 2, 7, kMostNodes, 3, kMostNodes, kMostNodes, 1}) {
      const std::vector<GradientSum> blocks =
          RandomBlock(random, kRanks * nodes * size, random() % 2 ? 30 : 60, random() % 4 / 3.0);
      std::vector<GradientSum> sums(nodes * size);
      std::vector<BuildJob> jobs(nodes);
      for (int node = 0; node < nodes; ++node) jobs[node] = {node, &sums[node * size]};
      std::vector<GradientSum> built;
      const auto build = [&](std::span<const BuildJob> some) {
        built.clear();
        for (int owner = 0; owner < kRanks; ++owner) {
          const GradientSum* first = &blocks[(owner * nodes + some[0].node) * size];
          built.insert(built.end(), first, first + some.size() * size);
        }
        return built.data();
      };
      ASSERT_EQ(exchange.Sum(jobs, build, /*packed_rows=*/0), absl::OkStatus());

      std::vector<GradientSum> expected(sums.size());
      const std::vector<size_t> counts(kRanks, 2 * sums.size());
      ASSERT_EQ(rows.ReduceScatter(blocks.data(), expected.data(), counts, DataType::kInt64,
                                   ReduceOp::kSum, nullptr),
                absl::OkStatus());
      for (int node = 0; node < nodes; ++node) {
        const GradientSum* first = jobs[node].blocks;
        EXPECT_TRUE(std::equal(first, first + layout.used_by(rows.rank()), &expected[node * size]));
      }
    }
  });
}

}  // namespace
}  // namespace muster
