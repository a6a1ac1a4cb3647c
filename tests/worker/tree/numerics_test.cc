// The learner's arithmetic: sums, scales and random draws.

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
#include "worker/tree/sampling.h"

namespace muster {
namespace {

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

}  // namespace
}  // namespace muster
