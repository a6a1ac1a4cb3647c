#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "tests/support/ranks.h"
#include "worker/tree/cpu/search/split_search.h"
#include "worker/tree/eval/exact_sum.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/grow/grower.h"
#include "worker/tree/grow/packed_exchange.h"
#include "worker/tree/grow/packed_histogram.h"
#include "worker/tree/params.h"
#include "worker/tree/sampling.h"

namespace muster {
namespace {

using testing::HasSubstr;

TEST(PortableMath, AgreesWithLibm) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int i = 0; i < 20000; ++i) {
    const double x = uniform(random) * (i % 2 == 0 ? 700 : 1);
    ASSERT_NEAR(Exp(x) / std::exp(x), 1, 5e-16) << x;
    ASSERT_NEAR(Log(std::exp(x)) / std::log(std::exp(x)), 1, 5e-16) << x;
    const int64_t integer = static_cast<int64_t>(random()) >> (i % 64);
    ASSERT_EQ(ToDouble(integer), static_cast<double>(integer));
  }
  EXPECT_EQ(Logistic(1e300), 1);
  EXPECT_LT(Logistic(-1e300), 1e-300);
}

double SumAcrossRanks(int size, const std::vector<double>& terms) {
  double total = 0;
  RunRanks(size, [&](Communicator& ranks) {
    ExactSum sum;
    for (size_t i = ranks.rank(); i < terms.size(); i += size) sum.Add(terms[i]);
    const double result = sum.Total(ranks).value();
    if (ranks.rank() == 0) total = result;
  });
  return total;
}

TEST(ExactSum, LosesNothingToCancellationInAnyOrder) {
  std::mt19937 random(2);
  std::vector<double> terms = {-0.375, 5e-324, -5e-324};
  for (int i = 0; i < 500; ++i) {
    terms.push_back(std::ldexp(random(), static_cast<int>(random() % 1900) - 950));
    terms.push_back(-terms.back());
  }
  for (const int ranks : {1, 3}) {
    std::ranges::shuffle(terms, random);
    EXPECT_EQ(SumAcrossRanks(ranks, terms), -0.375);
  }
  EXPECT_TRUE(std::isnan(SumAcrossRanks(2, {1, std::numeric_limits<double>::infinity()})));
}

// Pairs of a gradient and how many rows have it. Every hessian is 1.
absl::StatusOr<FixedPointScale> ScaleFor(std::initializer_list<std::pair<float, int64_t>> rows) {
  ExponentCounts counts{};
  for (const auto& [gradient, count] : rows) {
    counts.gradient[ExponentOf(gradient)] += count;
    counts.hessian[ExponentOf(1)] += count;
  }
  return ChooseScale(counts);
}

TEST(FixedPoint, IsNarrowOnlyOnOrdinaryData) {
  EXPECT_TRUE(ScaleFor({{0.5, 500000}, {-0.01, 500000}, {0, 900000}, {1e-9, 10}})->narrow);
  EXPECT_FALSE(ScaleFor({{0.5, 1000000}, {1e6, 1}})->narrow);
  EXPECT_FALSE(ScaleFor({{0.5, 10000}, {1e6, 990000}})->narrow);
  EXPECT_EQ(ScaleFor({{std::numeric_limits<float>::infinity(), 1}}).status().code(),
            absl::StatusCode::kOutOfRange);
}

TEST(FixedPoint, PacksOnlyAsManyRowsAsFitWhenTheyAreTheLargest) {
  const FixedPointScale scale = ScaleFor({{-63.9, 100}, {0.99, 1000000}}).value();
  const auto units = [&](float value) { return Quantize({value, 1}, scale).gradient; };
  EXPECT_THAT(100 * units(63.9) + (scale.rows_in_31_bits - 100) * units(0.99),
              testing::AllOf(testing::Gt(1 << 30), testing::Le(INT32_MAX)));
  EXPECT_EQ(ScaleFor({{0.5, 1000000}, {1e6, 1}})->rows_in_31_bits, 0);
}

TEST(FixedPoint, WideSumsUseTheRangeWithoutOverflow) {
  constexpr int64_t kRows = 40'000'000'000;
  const FixedPointScale scale = ScaleFor({{-3.99e20, kRows}, {1e-3, kRows}}).value();
  const double sum = -static_cast<double>(Quantize({-3.99e20, 1}, scale).gradient) * kRows;
  EXPECT_THAT(sum, testing::AllOf(testing::Gt(0x1p60), testing::Lt(0x1p62)));
  EXPECT_EQ(Quantize({0, 1e-30}, scale).hessian, 1);
  EXPECT_EQ(Quantize({0, 0}, scale).hessian, 0);
}

TEST(SplitSearch, CountsMoreRowsThanFit32Bits) {
  constexpr int64_t kRows = int64_t{3} << 32;
  const std::vector<FeatureBins> features = {{.upper_bounds = {0, 1}}};
  GradientSum histogram[] = {RowCountEntry(2 * kRows), {-kRows, kRows}, {0, 2 * kRows}};
  SplitChoice best;
  SearchSplits({{{histogram, nullptr, histogram}}}, HistogramLayout(features, {}, {}),
               LeafFormulas({}, {}, /*monotone=*/false), {}, &best);
  EXPECT_EQ(best.split.left.hessian, kRows);
  EXPECT_EQ(best.split.score, 2.0 * kRows);
}

TEST(GrowthPlan, KeepsAVeryWideTablesHistogramsWithinTheBudget) {
  constexpr size_t kBins = size_t{24000} * 255;
  const GrowthPlan plan({.num_leaves = 1000}, kBins, /*owners=*/1);
  EXPECT_LE(plan.total_blocks * kBins * sizeof(GradientSum), size_t{1} << 30);
}

TEST(Draw, TakesTheShareOrTheChanceAskedFor) {
  std::vector<int> values(1000);
  std::iota(values.begin(), values.end(), 50);
  const auto count = [&](Draw draw) {
    return std::ranges::count_if(values, [&](int v) { return draw.Has(v); });
  };
  EXPECT_EQ(count(Draw::Share(7, values, 0.3)), 300);
  EXPECT_EQ(count(Draw::Share(7, values, 1e-9)), 1);
  EXPECT_NEAR(count(Draw::WithChance(7, 0.3)), 300, 60);
  EXPECT_EQ(count(Draw::WithChance(7, 1)), 1000);
}

std::string Refusal(const std::string& name, const std::string& value) {
  std::map<std::string, std::string> values = {{"objective", "regression"}};
  values[name] = value;
  return std::string(ParseTrainParams(values).status().message());
}

TEST(Params, TakeLightGbmsNamesAndAliases) {
  const TrainParams params = ParseTrainParams({{"application", "lambdarank"},
                                               {"reg_alpha", "2.5"},
                                               {"ndcg_at", "1,10"},
                                               {"mc", "[1, 0, -1]"},
                                               {"boosting_type", "gbdt"},
                                               {"linear_tree", "False"},
                                               {"verbose", "-1"}})
                                 .value();
  EXPECT_EQ(params.split.lambda_l1, 2.5);
  EXPECT_THAT(params.monotone_constraints, testing::ElementsAre(1, 0, -1));
  ASSERT_EQ(params.metrics.size(), 2);
  EXPECT_EQ(MetricName(params.metrics[1]), "ndcg@10");
}

TEST(Params, RefuseWhatTheyCannotHonour) {
  EXPECT_THAT(Refusal("objective", "fair"), HasSubstr("objective 'fair' is not supported"));
  EXPECT_THAT(Refusal("num_leafs", "3"), HasSubstr("did you mean num_leaves?"));
  EXPECT_THAT(Refusal("boosting", "dart"), HasSubstr("boosting=dart is not supported"));
  EXPECT_THAT(Refusal("label_gain", "0,1"), HasSubstr("label_gain is not supported"));
  EXPECT_THAT(Refusal("loss", "binary"), HasSubstr("objective is given as both"));
  EXPECT_THAT(Refusal("num_leaves", "1"), HasSubstr("num_leaves must be a whole number from 2"));
  EXPECT_THAT(Refusal("max_depth", "2.5"), HasSubstr("max_depth must be a whole number"));
  EXPECT_THAT(Refusal("learning_rate", "nan"), HasSubstr("learning_rate must be a number above 0"));
  EXPECT_THAT(Refusal("metric", "ndcg"), HasSubstr("ndcg does not suit the objective"));
  EXPECT_THAT(Refusal("subsample", "0.5"), HasSubstr("needs bagging_freq"));
  EXPECT_THAT(Refusal("is_unbalance", "true"), HasSubstr("for the binary objective"));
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
    EXPECT_FALSE(PlanPacking({&beyond, 1}).packing.narrow);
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
      ASSERT_EQ(exchange.Sum(jobs, build), absl::OkStatus());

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
