#include <cmath>
#include <limits>
#include <random>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"

namespace muster {
namespace {

using testing::HasSubstr;

constexpr int kFeatures = 4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Often one of the values where comparisons go wrong.
double RandomValue(std::mt19937& random) {
  constexpr std::array kEdges = {0.0, kZeroBound, -kZeroBound, 1e-40, 0.1, kInfinity, -kInfinity};
  return random() % 3 == 0 ? kEdges[random() % kEdges.size()] : std::normal_distribution()(random);
}

Tree RandomTree(int num_leaves, std::mt19937& random) {
  Tree tree;
  for (int i = 0; i + 1 < num_leaves; ++i) {
    const int leaf = ~static_cast<int>(random() % (i + 1));
    for (Tree::Split& split : tree.splits) {
      if (split.left == leaf) split.left = i;
      if (split.right == leaf) split.right = i;
    }
    tree.splits.push_back({static_cast<int>(random() % kFeatures), RandomValue(random),
                           random() % 2 == 0, random() % 2 == 0, leaf, ~(i + 1), 1.5, 0.25, 3, 7});
  }
  for (int i = 0; i < num_leaves; ++i) {
    tree.leaves.push_back({std::normal_distribution()(random), 2, int64_t{1} << 33});
  }
  return tree;
}

Model RandomModel(std::mt19937& random) {
  Model model{.objective = Objective::kBinary,
              .schema = {true,
                         {"", "speed, [m/s]", "a b", "y=\"1\"\n", "a_b", "größe\xff"},
                         {1, 2, 4, 5},
                         3,
                         {"<=50K", "over 50K"}},
              .feature_ranges = std::vector<Model::Range>(kFeatures, {-1.5, 1e300})};
  for (const int num_leaves : {2, 1, 40, 7}) model.trees.push_back(RandomTree(num_leaves, random));
  return model;
}

double PredictOneRow(const Model& model, const double* values, size_t stride) {
  double score = 0;
  for (const Tree& tree : model.trees) {
    int node = tree.splits.empty() ? ~0 : 0;
    while (node >= 0) {
      const Tree::Split& split = tree.splits[node];
      double value = values[split.feature * stride];
      if (std::abs(value) <= kZeroBound || (std::isnan(value) && !split.has_missing)) value = 0;
      const bool left = std::isnan(value) ? split.missing_left : value <= split.threshold;
      node = left ? split.left : split.right;
    }
    score += tree.leaves[~node].value;
  }
  return Prediction(model.objective, score);
}

TEST(ModelTest, PredictsFromItsTextAsFromWalkingItsTrees) {
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const Model model = RandomModel(random);
    const size_t num_rows = 1 + random() % 600;
    std::vector<double> values(num_rows * kFeatures);
    for (double& value : values) value = random() % 8 == 0 ? std::nan("") : RandomValue(random);

    const absl::StatusOr<Model> parsed = ParseModel(FormatModel(model));
    ASSERT_TRUE(parsed.ok()) << parsed.status();
    EXPECT_EQ(FormatModel(*parsed), FormatModel(model));
    std::vector<double> predictions(num_rows);
    Predictor(*parsed).Predict(values.data(), num_rows, predictions);
    for (size_t row = 0; row < num_rows; ++row) {
      ASSERT_EQ(predictions[row], PredictOneRow(model, &values[row], num_rows)) << "seed " << seed;
    }
  }
}

class ModelTextTest : public testing::Test {
 protected:
  std::mt19937 random_{1};
  Model model_ = RandomModel(random_);
  std::string text_ = FormatModel(model_);
};

TEST_F(ModelTextTest, KeepsTrueNamesAndGivesLightGbmPlainOnes) {
  EXPECT_THAT(text_, HasSubstr("\nfeature_names=speed___m/s_ a_b a_b_4 größe_\n"));
  const TableSchema schema = ParseModel(absl::StrReplaceAll(text_, {{"\n", "\r\n"}}))->schema;
  EXPECT_EQ(schema.column_names, model_.schema.column_names);
  EXPECT_EQ(schema.class_names, model_.schema.class_names);
}

TEST_F(ModelTextTest, NamesWhatIsWrongOrUnsupported) {
  const std::array<std::string, 3> cases[] = {
      {"binary sigmoid:1", "poisson", "does not support the objective \"poisson\""},
      {"num_class=1", "num_class=3", "does not support num_class=3"},
      {"muster_version=1", "muster_version=2", "does not support muster_version 2"},
      {"muster_version=1", "", "another program"},
      {"version=v4", "average_output", "random forests"},
      {"is_linear=0", "is_linear=1", "tree 0: Muster does not support linear trees"},
      {"\ndecision_type=", "\ndecision_type=1\nother=", "categorical splits"},
      {"\ndecision_type=", "\ndecision_type=6\nother=", "zero_as_missing"},
      {"label_index=3", "label_index=6", "label_index"},
      {"num_leaves=2\n", "num_leaves=99999999999\n", "leaf_value has 2 values instead of"},
      {"left_child=-1\n", "left_child=0\n", "split 0 cannot have the child 0"},
      {"left_child=-1\n", "left_child=-2\n", "split 0 cannot have the child -2"},
      {"split_feature=", "split_feature=4\nother=", "split_feature 4"},
      {"threshold=", "threshold=nan\nother=", "threshold has the bad value \"nan\""},
      {"num_cat=0", "shrinkage=1", "shrinkage is given twice"},
      {"end of trees", "", "cut short"},
  };
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(ParseModel(absl::StrReplaceAll(text_, {{from, to}})).status().ToString(),
                HasSubstr(message));
  }
}

TEST_F(ModelTextTest, DamagedTextIsRefusedOrSafeToPredictFrom) {
  constexpr std::string_view kBytes = "0123456789- =\ne";
  const std::vector<double> row(kFeatures, 0.5);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = text_;
    damaged[random_() % damaged.size()] = kBytes[random_() % kBytes.size()];
    const absl::StatusOr<Model> model = ParseModel(damaged);
    if (!model.ok()) continue;
    double prediction = 0;
    Predictor(*model).Predict(row.data(), 1, {&prediction, 1});
    EXPECT_EQ(prediction, PredictOneRow(*model, row.data(), 1));
  }
}

}  // namespace
}  // namespace muster
