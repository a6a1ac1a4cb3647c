#include "worker/data/bins/binning.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "worker/data/bins/binner.h"
#include "worker/data/cells/cells.h"

namespace muster {
namespace {

using testing::ElementsAre;

FeatureBins FindBins(const std::vector<double>& sample, const BinningParams& params) {
  return FindNumberBins({sample}, params).bins;
}

double Above(double midpoint) { return std::nextafter(midpoint, kInfinity); }

TEST(BinningTest, GivesZeroAndMissingValuesBinsOfTheirOwn) {
  const FeatureBins bins = FindBins({2, -1, kMissing, 0, 1, -3}, {.min_data_in_bin = 1});
  EXPECT_THAT(bins.upper_bounds,
              ElementsAre(Above(-2), -kZeroBound, kZeroBound, Above(1.5), kInfinity));
  EXPECT_TRUE(bins.has_missing_bin);
  EXPECT_EQ(bins.min_value, -3);
  EXPECT_EQ(bins.max_value, 2);
}

TEST(BinningTest, GivesAHeavyValueABinAndSharesOutTheRest) {
  std::vector<double> sample(100, 5);
  sample.insert(sample.end(), {1, 2, 3, 4, 6, 7, 8, 9});
  EXPECT_THAT(FindBins(sample, {.max_bin = 4}).upper_bounds,
              ElementsAre(kZeroBound, Above(4.5), Above(5.5), kInfinity));
}

TEST(BinningTest, CannotSplitAConstant) {
  for (const double value : {0.0, 7.0, -7.0, kMissing, kInfinity}) {
    EXPECT_EQ(FindBins(std::vector(10, value), {}).num_bins(), 1) << value;
  }
  EXPECT_EQ(FindBins({0, kMissing}, {}).num_bins(), 2);
}

TEST(BinningTest, KeepsLargeIntegersApart) {
  EXPECT_EQ(FindBins({1e15, 1e15 + 1, 1e15 + 2}, {.min_data_in_bin = 1}).num_bins(), 4);
}

TEST(BinningTest, GivesBinsToTheCommonCategories) {
  const SampledValues sample{{7, 7, 7, 7, 2, 2, 2, 5, 5.9, 5, 1, 1, 9, -1, kMissing}, 6, 3};
  const FeatureBins bins = FindCategoryBins(sample, 10, {}).bins;
  EXPECT_THAT(bins.categories, ElementsAre(3, 7, 2, 5));
  std::vector<uint8_t> binned(6);
  Binner(bins).Bin(std::vector<double>{3, 5, 1, -1, 1e30, kMissing}, binned.data());
  EXPECT_THAT(binned, ElementsAre(1, 4, 0, 0, 0, 0));
}

TEST(BinningTest, KeepsAFeatureSparseIfOneBinHasNineTenthsOfTheRows) {
  for (const double common : {0.0, -4.0, 2.5, 9.0, kMissing}) {
    std::vector<double> values = {-2, 1, 3};
    values.resize(29, common);
    EXPECT_EQ(FindBins(values, {.min_data_in_bin = 1}).storage, Storage::kBytes) << common;
    values.resize(31, common);
    const FeatureBins bins = FindBins(values, {.min_data_in_bin = 1});
    EXPECT_EQ(bins.storage, Storage::kSparse) << common;
    EXPECT_EQ(bins.default_bin, BinOfNumber(bins, common));
  }
}

TEST(BinningTest, GivesOneBinToAFeatureTooRareToFillALeaf) {
  for (const double common : {0.0, 9.0, kMissing}) {
    std::vector<double> values = {-2, 1, 3};
    values.resize(100, common);
    EXPECT_GT(FindBins(values, {.min_data_in_bin = 1, .min_data_in_leaf = 3}).num_bins(), 1);
    const BinChoice rare = FindNumberBins({values}, {.min_data_in_bin = 1, .min_data_in_leaf = 4});
    EXPECT_EQ(rare.bins.num_bins(), 1) << common;
    EXPECT_TRUE(rare.is_too_rare) << common;
  }
}

TEST(BinningTest, PutsEveryValueInTheFirstBinThatHoldsIt) {
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<double> values(1 + random() % 1500);
    for (double& value : values) {
      value = std::cauchy_distribution(seed % 3 - 1.0)(random);
      if (seed % 2 == 0) value = std::round(value);
      if (seed % 5 == 0) value = std::pow(value, 99);
      if (seed % 7 < 3 && random() % 9 == 0) value = kMissing;
    }
    const int max_bin = seed % 4 == 0 ? kByteBins << seed % 3 : 2 + static_cast<int>(random() % 40);
    const FeatureBins bins = FindBins(values, {max_bin, 1 + seed % 3});
    const std::vector<double>& bounds = bins.upper_bounds;
    ASSERT_LE(bins.num_bins(), max_bin) << "seed " << seed;
    ASSERT_EQ(std::ranges::adjacent_find(bounds, std::greater_equal()), bounds.end());

    values.insert(values.end(), {kMissing, -kInfinity, 0.0, -0.0, 1e-300, -1e-300});
    for (const double bound : bounds) values.insert(values.end(), {bound, Above(bound)});
    std::vector<uint16_t> binned(values.size());
    Binner(bins, /*num_values=*/size_t{1} << seed % 17).Bin(values, binned.data());
    for (size_t i = 0; i < values.size(); ++i) {
      const bool is_missing = std::isnan(values[i]);
      const auto bound = is_missing && bins.has_missing_bin
                             ? bounds.end()
                             : std::ranges::lower_bound(bounds, is_missing ? 0 : values[i]);
      ASSERT_EQ(binned[i], bound - bounds.begin()) << values[i] << ", seed " << seed;
      ASSERT_EQ(BinOfNumber(bins, values[i]), binned[i]);
    }
  }
}

}  // namespace
}  // namespace muster
