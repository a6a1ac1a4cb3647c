#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "worker/tree/model/explainer.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"

namespace muster {
namespace {

using testing::HasSubstr;

constexpr int kFeatures = 4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Often one of the values where comparisons go wrong.
double RandomValue(std::mt19937& random) {
  constexpr auto kEdges =
      std::to_array<double>({0, kZeroBound, -kZeroBound, 1e-40, -1e-40, 0.1, -1, 31, 32, 63.5, 64,
                             700, 5e9, kInfinity, -kInfinity});
  return random() % 2 == 0 ? kEdges[random() % kEdges.size()] : std::normal_distribution()(random);
}

std::vector<double> RandomRows(size_t num_rows, std::mt19937& random) {
  std::vector<double> values(num_rows * kFeatures);
  for (double& value : values) value = random() % 8 == 0 ? std::nan("") : RandomValue(random);
  return values;
}

Tree::Split RandomSplit(bool plain, std::mt19937& random) {
  Tree::Split split{static_cast<int>(random() % kFeatures), RandomValue(random), random() % 2 == 0,
                    random() % 2 == 0};
  split.gain = 1.5;
  if (plain) return split;
  split.zero_is_missing = split.has_missing && random() % 2 == 0;
  for (const int category : {0, 1, 31, 63, 700}) {
    if (random() % 6 == 0) split.categories.push_back(category);
  }
  return split;
}

int64_t CountOf(const Tree& tree, int node) {
  return node >= 0 ? tree.splits[node].count : tree.leaves[~node].count;
}

void AddLeaves(Tree& tree, std::mt19937& random) {
  for (size_t i = 0; i <= tree.splits.size(); ++i) {
    tree.leaves.push_back({std::normal_distribution()(random), 2, int64_t{1} << (random() % 34)});
  }
  for (auto split = tree.splits.rbegin(); split != tree.splits.rend(); ++split) {
    split->count = CountOf(tree, split->left) + CountOf(tree, split->right);
  }
}

Tree RandomTree(int num_leaves, bool plain, std::mt19937& random) {
  Tree tree;
  for (int i = 0; i + 1 < num_leaves; ++i) {
    const int leaf = ~static_cast<int>(random() % (i + 1));
    for (Tree::Split& split : tree.splits) {
      if (split.left == leaf) split.left = i;
      if (split.right == leaf) split.right = i;
    }
    tree.splits.push_back(RandomSplit(plain, random));
    tree.splits[i].left = leaf;
    tree.splits[i].right = ~(i + 1);
  }
  AddLeaves(tree, random);
  return tree;
}

Model RandomModel(std::mt19937& random, bool plain = false, int outputs = 1) {
  using enum FeatureEncoding::Kind;
  Model model{.objective = outputs == 1 ? Objective::kBinary : Objective::kMulticlass,
              .outputs = outputs,
              .schema = {true,
                         {"", "speed, [m/s]", "a b", "y=\"1\"\n", "a_b", "größe\xff"},
                         {1, 2, 4, 5},
                         3,
                         {"<=50K", "over 50K"},
                         {{kCategory, {"a b=", "caf\xe9"}},
                          {kTime, {}, "%d/%m/%Y %H"},
                          {kCategory, {"-1", "100000007"}},
                          {kCategory}}},
              .feature_ranges = {{.categories = {1, 0}}, {-1.5, 1e300}, {}, {}}};
  for (const int num_leaves : {2, 1, 40, 7}) {
    model.trees.push_back(RandomTree(num_leaves, plain, random));
  }
  return model;
}

bool GoesLeft(const Tree::Split& split, double value) {
  if (!split.categories.empty()) return std::ranges::count(split.categories, std::trunc(value)) > 0;
  if (std::abs(value) <= kZeroBound || (std::isnan(value) && !split.has_missing)) value = 0;
  const bool missing = std::isnan(value) || (split.zero_is_missing && value == 0);
  return missing ? split.missing_left : value <= split.threshold;
}

// The mean score of the training rows if they had this row's values of the features in `known`.
double Score(const Model& model, int output, const double* row, size_t stride, int known = ~0) {
  double score = 0;
  for (size_t i = output; i < model.trees.size(); i += model.outputs) {
    const Tree& tree = model.trees[i];
    const std::function<double(int)> below = [&](int node) {
      if (node < 0) return tree.leaves[~node].value;
      const Tree::Split& split = tree.splits[node];
      if (known >> split.feature & 1) {
        return below(GoesLeft(split, row[split.feature * stride]) ? split.left : split.right);
      }
      return (below(split.left) * CountOf(tree, split.left) +
              below(split.right) * CountOf(tree, split.right)) /
             split.count;
    };
    score += below(tree.splits.empty() ? ~0 : 0);
  }
  return score;
}

TEST(ModelTest, ScoresFromItsTextAsFromWalkingItsTrees) {
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const Model model = RandomModel(random, seed % 3 == 0, 1 + seed % 2);
    const size_t num_rows = 1 + random() % (seed < 30 ? 600 : 9);
    const std::vector<double> values = RandomRows(num_rows, random);

    const absl::StatusOr<Model> parsed = ParseModel(FormatModel(model));
    ASSERT_TRUE(parsed.ok()) << parsed.status();
    EXPECT_EQ(FormatModel(*parsed), FormatModel(model));
    std::vector<double> scores(num_rows * model.outputs);
    Predictor(*parsed).RawScores(values.data(), num_rows, scores);
    for (size_t i = 0; i < scores.size(); ++i) {
      ASSERT_EQ(scores[i], Score(model, i / num_rows, &values[i % num_rows], num_rows)) << seed;
    }
  }
}

TEST(ModelTest, RunsOfTreesGiveBackTheSameModelText) {
  std::mt19937 random(0);
  const Model model = RandomModel(random);
  Model recovered = model;
  recovered.trees.clear();
  const std::span trees(model.trees);
  for (const std::span<const Tree> run : {trees.first(1), trees.first(0), trees.subspan(1)}) {
    const std::vector<Tree> parsed = ParseTrees(FormatTrees(run), kFeatures).value();
    recovered.trees.insert(recovered.trees.end(), parsed.begin(), parsed.end());
  }
  EXPECT_EQ(FormatModel(recovered), FormatModel(model));
  EXPECT_THAT(ParseTrees(FormatTrees(trees), 1).status().ToString(), HasSubstr("split_feature"));
}

// By the definition: the feature's mean effect over all orders in which features may become known.
double ShapleyValue(const Model& model, int output, int feature, const double* row, size_t stride) {
  constexpr std::array kWeightBySize = {1.0 / 4, 1.0 / 12, 1.0 / 12, 1.0 / 4};
  if (feature == kFeatures) return Score(model, output, row, stride, 0);
  double value = 0;
  for (unsigned known = 0; known < 1 << kFeatures; ++known) {
    if (known >> feature & 1) continue;
    const double effect = Score(model, output, row, stride, known | 1 << feature) -
                          Score(model, output, row, stride, known);
    value += kWeightBySize[std::popcount(known)] * effect;
  }
  return value;
}

TEST(ExplainerTest, GivesShapleyValues) {
  for (int seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const Model model = RandomModel(random, seed % 3 == 0, 1 + seed % 2);
    const size_t num_rows = 1 + random() % 100;
    const std::vector<double> values = RandomRows(num_rows, random);
    const Explainer explainer = Explainer::Create(model).value();
    std::vector<double> contributions(explainer.width() * num_rows);
    explainer.Explain(values.data(), num_rows, contributions);
    for (size_t i = 0; i < contributions.size(); ++i) {
      const std::div_t column = std::div(static_cast<int>(i / num_rows), kFeatures + 1);
      ASSERT_NEAR(contributions[i],
                  ShapleyValue(model, column.quot, column.rem, &values[i % num_rows], num_rows),
                  1e-13);
    }
  }
}

TEST(ExplainerTest, ContributionsSumToTheScoreOnAPathOfThousandsOfFeatures) {
  constexpr int kDepth = 2000;
  std::mt19937 random(0);
  Model model{.schema = {.feature_columns = std::vector<int>(kDepth)}, .trees = {{}}};
  for (int i = 0; i < kDepth; ++i) {
    model.trees[0].splits.push_back(
        {.feature = i, .left = i + 1 < kDepth ? i + 1 : ~kDepth, .right = ~i});
  }
  AddLeaves(model.trees[0], random);
  const std::vector<double> row(kDepth);
  std::vector<double> contributions(kDepth + 1);
  Explainer::Create(model)->Explain(row.data(), 1, contributions);
  EXPECT_NEAR(std::reduce(contributions.begin(), contributions.end()),
              model.trees[0].leaves.back().value, 1e-12);
}

TEST(ExplainerTest, RefusesAModelWithoutCounts) {
  std::mt19937 random(0);
  const std::string text = FormatModel(RandomModel(random));
  const Model model = ParseModel(absl::StrReplaceAll(text, {{"_count=", "_other="}})).value();
  EXPECT_THAT(Explainer::Create(model).status().ToString(),
              HasSubstr("tree 0: contributions need"));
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
  for (int i = 0; i < kFeatures; ++i) {
    EXPECT_EQ(schema.encodings[i].kind, model_.schema.encodings[i].kind);
    EXPECT_EQ(schema.encodings[i].dictionary, model_.schema.encodings[i].dictionary);
    EXPECT_EQ(schema.encodings[i].time_format, model_.schema.encodings[i].time_format);
  }
  EXPECT_THAT(text_, testing::EndsWith(R"(pandas_categorical:[["a b=","caf\u00e9"],[-1,100000007]])"
                                       "\n"));
}

TEST_F(ModelTextTest, KeepsEveryObjective) {
  model_.sigmoid = 0.1;
  for (int i = 0; i <= static_cast<int>(Objective::kLambdarank); ++i) {
    model_.objective = static_cast<Objective>(i);
    const Model parsed = ParseModel(FormatModel(model_)).value();
    EXPECT_EQ(parsed.objective, model_.objective);
    EXPECT_EQ(parsed.sigmoid, model_.objective == Objective::kBinary ? 0.1 : 1);
    EXPECT_EQ(parsed.foreign_objective, "");
  }
}

TEST_F(ModelTextTest, NamesWhatIsWrongOrUnsupported) {
  const std::array<std::string, 3> cases[] = {
      {"binary sigmoid:1", "hinge", "does not support the objective \"hinge\""},
      {"sigmoid:1", "sigmoid:0", "binary has the bad option \"sigmoid:0\""},
      {"per_iteration=1", "per_iteration=3", "is 3, but there are 4 trees"},
      {"per_iteration=1", "per_iteration=4", "is 4, but there are 2 classes"},
      {"per_iteration=1", "per_iteration=2", "binary cannot have 2 outputs"},
      {"muster_version=1", "muster_version=2", "does not support muster_version 2"},
      {"is_linear=0", "is_linear=1", "tree 0: Muster does not support linear trees"},
      {"\ndecision_type=", "\ndecision_type=12\nother=", "decision_type has the bad value 12"},
      {"cat_threshold=", "cat_threshold=1 ", "cat_threshold has"},
      {"label_index=3", "label_index=6", "label_index"},
      {"num_leaves=2\n", "num_leaves=99999999999\n", "leaf_value has 2 values instead of"},
      {"left_child=-1\n", "left_child=0\n", "split 0 cannot have the child 0"},
      {"left_child=-1\n", "left_child=-2\n", "split 0 cannot have the child -2"},
      {"split_feature=", "split_feature=4\nother=", "split_feature 4"},
      {"\nthreshold=", "\nthreshold=nan\nother=", "threshold has the bad value \"nan\""},
      {"is_linear=0", "shrinkage=1", "shrinkage is given twice"},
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
    double score = 0;
    Predictor(*model).RawScores(row.data(), 1, {&score, 1});
    EXPECT_EQ(score, Score(*model, 0, row.data(), 1));
  }
}

}  // namespace
}  // namespace muster
