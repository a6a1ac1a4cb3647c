#include "worker/tree/train.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "tests/support/nccl_double.h"
#include "tests/support/ranks.h"
#include "tests/worker/tree/host_gpu.h"
#include "tests/worker/tree/random_problem.h"
#include "tests/worker/tree/reference_learner.h"
#include "tests/worker/tree/test_mesh.h"
#include "worker/tree/label_summary.h"
#include "worker/tree/model/model_text.h"

namespace muster {
namespace {

struct Layout {
  int row_blocks = 1;
  int feature_blocks = 1;
  int threads = 1;
  bool cuda = false;
  double pool_mib = 1024;
};

TrainResult TrainOn(Problem problem, const Layout& layout = {},
                    const std::vector<Tree>& replayed = {}) {
  const tbb::global_control allow_threads(tbb::global_control::max_allowed_parallelism, 16);
  const int size = layout.row_blocks * layout.feature_blocks;
  problem.params.histogram_pool_size = layout.pool_mib;
  // The CUDA kernels run on the host, and exchange through the NCCL adapter if the build has it.
  const CommunicatorOptions options =
      (layout.cuda ? NcclDoubleOptions() : std::nullopt).value_or(TestCommunicatorOptions());
  std::vector<TrainResult> results(size);
  RunWorld(size, [&](TestRank& self) {
    const TestMesh mesh(self, layout.feature_blocks, options);
    const auto gpu = layout.cuda ? MakeHostGpu() : nullptr;
    tbb::task_arena(layout.threads).execute([&] {
      results[self.rank()] = mesh.Train(problem, gpu.get(), replayed);
    });
  });
  for (const TrainResult& result : results) EXPECT_EQ(Describe(result), Describe(results[0]));
  return results[0];
}

double StartingScoreOf(const Problem& problem) {
  double score = 0;
  RunRanks(1, [&](Communicator& alone) {
    score = SummarizeLabels(problem.data.train, problem.params, true, alone)->starting_scores[0];
  });
  return score;
}

void ExpectNaiveTrees(const Problem& problem, const Layout& layout) {
  const Model model = TrainOn(problem, layout).model;
  Model naive = model;
  naive.trees = TrainNaively(problem, StartingScoreOf(problem));
  EXPECT_EQ(FormatModel(model), FormatModel(naive));
}

TEST(Train, GrowsTheTreesOfOneSplitAtATime) {
  for (uint32_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    // GPUs plan wider rounds than CPUs that are close together.
    ExpectNaiveTrees(RandomProblem(seed, 5 + seed * 37 % 900, 1 + seed % 7, Variety::kPlain),
                     {.row_blocks = seed % 4 == 0 ? 2 : 1, .cuda = seed % 16 == 1});
  }
}

// The CPU passes over features by a bound on their scores, which must hold at any scale and limit.
TEST(Train, GrowsThemUnderExtremePenaltiesWeightsAndLeastLeaves) {
  constexpr double kPenalties[] = {0, 1e-300, 1e4, 1e13, 1e100};
  constexpr double kWeights[] = {1e-25, 1, 1e25};
  constexpr int kLeastRows[] = {1, 40, 150, 400};
  for (uint32_t seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = RandomProblem(seed, 1200, 8, Variety::kPlain);
    Shard& rows = problem.data.train;
    rows.weights.resize(rows.num_rows, 1);
    const double unit = kWeights[seed % 3];
    for (double& weight : rows.weights) weight = std::min(weight, 1e4) * unit;
    problem.params.num_iterations = 1;
    problem.params.split = {.min_data_in_leaf = kLeastRows[seed % 4],
                            .min_sum_hessian_in_leaf = seed < 60 ? 0 : 30 * unit,
                            .lambda_l2 = kPenalties[seed % 5] * unit};
    ExpectNaiveTrees(problem, {});
  }
}

// Enough rows for several segments, and for packed sums to be drained before they overflow.
TEST(Train, GrowsThemOnLargeTablesToo) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = RandomProblem(seed, 140000, 3, Variety::kPlain);
    problem.params.num_leaves = 4;
    problem.params.num_iterations = 2;
    ExpectNaiveTrees(problem, {.threads = 1 + static_cast<int>(seed % 3), .cuda = seed % 5 < 2});
    // Parts of a node that fit packed sums, whose total does not.
    ExpectNaiveTrees(problem, {.row_blocks = 8});
  }
}

TEST(Train, GivesTheSameBytesOnEveryLayout) {
  const Layout layouts[] = {{2, 1},
                            {3, 1, 2},
                            {1, 3},
                            {2, 2, 2},
                            {.threads = 3},
                            {.pool_mib = 0},
                            {.row_blocks = 2, .feature_blocks = 2, .pool_mib = 0.1},
                            {.cuda = true},
                            {.row_blocks = 2, .feature_blocks = 2, .cuda = true},
                            {.row_blocks = 3, .cuda = true, .pool_mib = 0}};
  for (uint32_t seed = 0; seed < 40; ++seed) {
    // The smallest has fewer rows, and fewer features, than some meshes have ranks.
    Problem problem =
        RandomProblem(seed, 2 + seed * seed * 6, 2 + seed % 8 * (seed % 7), Variety::kEverything);
    if (seed == 0) problem.params.split = {.min_data_in_leaf = 1};
    const std::string expected = Describe(TrainOn(problem));
    for (const Layout& layout : layouts) {
      ASSERT_EQ(Describe(TrainOn(problem, layout)), expected)
          << "seed " << seed << ", layout " << &layout - layouts;
    }
  }
}

// Shards of 16,384 rows or more get their roots from changes, or for several classes at once.
TEST(Train, GivesTheSameBytesWhenRootsAreNotBuiltRowByRow) {
  constexpr int64_t kRows = 36000;
  for (uint32_t seed = 0; seed < 16; ++seed) {
    Problem problem = RandomProblem(seed, kRows, 4 + seed % 5 * 4, Variety::kPlain);
    problem.params = {.num_iterations = 4, .learning_rate = 0.5, .num_leaves = 4};
    problem.params.sampling.feature_fraction = seed % 3 == 0 ? 0.8 : 1;
    problem.params.loss.objective = seed % 4 == 0 ? Objective::kL1 : Objective::kQuantile;
    if (seed % 2 == 1) {
      // Rows come by class, so shards suggest different scales and runs of rows have large sums.
      const int classes = 2 + seed / 2 * (seed / 2) / 3;
      problem.params.loss = {.objective = Objective::kMulticlass, .outputs = classes};
      problem.params.num_iterations = 2;
      for (int k = 0; k < classes; ++k)
        problem.data.schema.class_names.push_back(std::to_string(k));
      for (int64_t row = 0; row < kRows; ++row) {
        problem.data.train.labels[row] = (seed % 4 == 1 ? row : row * classes / kRows) % classes;
      }
    }
    TrainResult small_shards = TrainOn(problem, {.row_blocks = 3});
    const std::string expected = Describe(small_shards);
    std::vector<Tree>& first_round = small_shards.model.trees;
    first_round.resize(problem.params.loss.outputs);
    ASSERT_EQ(Describe(TrainOn(problem, {}, first_round)), expected) << "seed " << seed;
    for (const Layout layout : {Layout{.threads = 2}, Layout{2, 1}, Layout{1, 2}}) {
      ASSERT_EQ(Describe(TrainOn(problem, layout)), expected) << "seed " << seed;
    }
  }
}

TEST(Train, GivesTheSameBytesWhenGpusExchangeHistogramsInChunks) {
  const Problem problem = ProblemWithLargeHistograms();
  EXPECT_EQ(Describe(TrainOn(problem, {.row_blocks = 2, .cuda = true})),
            Describe(TrainOn(problem)));
}

TEST(Train, SaysHowMuchGpuMemoryWouldBeEnough) {
  const Problem problem = RandomProblem(1, 50000, 40, Variety::kPlain);
  const auto train = [&](size_t mib) {
    return TrainAlone(problem, MakeHostGpu(mib << 20).get()).status();
  };
  const absl::Status refusal = train(1);
  ASSERT_TRUE(absl::IsResourceExhausted(refusal)) << refusal;
  size_t mib = 0;
  std::istringstream(std::string(refusal.message()).substr(std::strlen("the job needs "))) >> mib;
  EXPECT_THAT(refusal.ToString(), testing::HasSubstr("MiB of GPU memory, and 1 MiB are free"));
  EXPECT_EQ(train(mib), absl::OkStatus());
  EXPECT_TRUE(absl::IsResourceExhausted(train(mib - 1)));
}

TEST(Train, GivesTheSameBytesOnAGpu) {
  if (CountGpus() == 0) GTEST_SKIP() << "no GPU";
  const std::shared_ptr<Gpu> gpu = OpenGpu(0).value();
  for (uint32_t seed = 0; seed < 100; ++seed) {
    Problem problem =
        RandomProblem(seed, 2 + seed * seed * 4, 2 + seed * 7 % 90, Variety::kEverything);
    if (seed % 3 == 0) problem.params.histogram_pool_size = 0.1;
    ASSERT_EQ(Describe(TrainAlone(problem, gpu.get()).value()), Describe(TrainOn(problem)))
        << "seed " << seed;
  }
}

// Small enough for compute-sanitizer, and still with every kernel.
TEST(Train, GivesTheSameBytesForSmallTablesOnAGpu) {
  if (CountGpus() == 0) GTEST_SKIP() << "no GPU";
  const std::shared_ptr<Gpu> gpu = OpenGpu(0).value();
  for (Problem& problem : ProblemsOfEveryObjective(/*each=*/1, /*rows=*/4000, /*features=*/12)) {
    problem.params.num_leaves = 6;
    ASSERT_EQ(Describe(TrainAlone(problem, gpu.get()).value()), Describe(TrainOn(problem)));
  }
}

TEST(Train, GoesOnFromStoredTreesToTheSameBytes) {
  for (uint32_t seed = 100; seed < 140; ++seed) {
    Problem problem = RandomProblem(seed, 600, 6, Variety::kEverything);
    problem.params.num_iterations = 1 + seed % 3;
    const std::string stored = FormatTrees(TrainOn(problem).model.trees);
    problem.params.num_iterations = 6;
    problem.params.early_stopping_round = seed % 4;
    ASSERT_EQ(Describe(TrainOn(problem, {.row_blocks = 2, .cuda = seed % 2 == 0},
                               ParseTrees(stored, 6).value())),
              Describe(TrainOn(problem)))
        << "seed " << seed;
  }
}

// One feature with two bins, each holding the same number of rows.
Problem TwoGroups(const std::vector<double>& labels, const std::vector<double>& weights) {
  Problem problem{.params = {.num_iterations = 1,
                             .learning_rate = 1,
                             .split = {.min_data_in_leaf = 1},
                             .metrics = {{Metric::Kind::kRmse}}}};
  Shard shard{
      .num_rows = std::ssize(labels), .columns = {{}}, .labels = labels, .weights = weights};
  for (size_t row = 0; row < labels.size(); ++row)
    shard.columns[0].bytes.push_back(2 * row / labels.size());
  problem.data = {{false, {"x", "y"}, {0}, 1}, {{.upper_bounds = {0.5, INFINITY}}}, shard, {shard}};
  return problem;
}

TEST(Train, LeavesAreWeightedMeans) {
  const TrainResult result = TrainOn(TwoGroups({0, 4, 10, 20}, {3, 1, 1, 4}), {.row_blocks = 3});
  const Tree& tree = result.model.trees.at(0);
  EXPECT_NEAR(tree.leaves.at(0).value, 1, 1e-3);
  EXPECT_NEAR(tree.leaves.at(1).value, 18, 1e-3);
  EXPECT_EQ(tree.leaves[1].weight, 5);
  EXPECT_EQ(tree.leaves[1].count, 2);
  EXPECT_NEAR(result.metrics.at(0).value, std::sqrt((3 * 1 + 9 + 64 + 4 * 4) / 9.0), 1e-6);
}

TEST(Train, QuantileLeavesAreThoseOfAllShards) {
  Problem problem = TwoGroups({-7, 1, 2, 50, 100, 104, 105, 1000}, {});
  problem.params.loss = {.objective = Objective::kQuantile, .alpha = 0.5};
  Tree tree = TrainOn(problem, {.row_blocks = 3}).model.trees.at(0);
  EXPECT_EQ(tree.leaves.at(0).value, 1.5);
  EXPECT_EQ(tree.leaves.at(1).value, 104.5);

  for (double& label : problem.data.train.labels) label += 1700000000050;
  EXPECT_EQ(TrainOn(problem).model.trees.at(0).leaves.at(0).value, 1700000000051.5);

  for (double& label : problem.data.train.labels) label -= 1700000000050;
  problem.data.train.weights = {1, 1, 1, 4, 9, 1, 1, 1};
  tree = TrainOn(problem, {.row_blocks = 3}).model.trees.at(0);
  EXPECT_EQ(tree.leaves.at(0).value, 50);
  EXPECT_EQ(tree.leaves.at(1).value, 100);
}

TEST(Train, StartsFromTheMeanOfAllRowsAndNotOfTheShardsMeans) {
  std::vector<double> labels(1000);
  std::fill_n(labels.begin(), 10, 100);
  Problem problem = TwoGroups(labels, {});
  problem.params.split.min_data_in_leaf = 1000;
  EXPECT_EQ(TrainOn(problem, {.row_blocks = 3}).model.trees.at(0).leaves.at(0).value, 1);
}

TEST(Train, EveryLeafHoldsRowsWithNoMinimumAndUnderSampling) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    Problem problem = RandomProblem(seed, 1000, 10, Variety::kEverything);
    problem.params.split = {.min_data_in_leaf = 0, .min_sum_hessian_in_leaf = 0, .lambda_l2 = 1};
    problem.params.num_leaves = 128;
    problem.params.num_iterations = 8;
    for (const Tree& tree : TrainOn(problem).model.trees) {
      for (const Tree::Leaf& leaf : tree.leaves) ASSERT_GT(leaf.count, 0) << "seed " << seed;
    }
  }
}

TEST(Train, StopsWithOneConstantTreeWhenNothingCanBeSplit) {
  Problem problem = TwoGroups({1, 2, 3, 6}, {});
  problem.params.num_iterations = 5;
  problem.params.split.min_data_in_leaf = 3;
  const Model model = TrainOn(problem).model;
  ASSERT_EQ(model.trees.size(), 1);
  EXPECT_EQ(model.trees[0].leaves.at(0).value, 3);
}

TEST(Train, AucCountsWeightedPairsAndHalfOfTies) {
  Problem problem = TwoGroups({0, 0, 1, 0, 1, 1}, {1, 2, 1, 1, 3, 2});
  problem.params.loss.objective = Objective::kBinary;
  problem.params.metrics = {{Metric::Kind::kAuc}};
  const double ordered = 5 * 3 + (1 * 3 + 5 * 1) / 2.0;
  EXPECT_DOUBLE_EQ(TrainOn(problem, {2, 2}).metrics.at(0).value, ordered / (6 * 4));
}

}  // namespace
}  // namespace muster
