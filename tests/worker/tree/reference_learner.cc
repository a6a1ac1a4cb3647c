#include "tests/worker/tree/reference_learner.h"

#include <algorithm>
#include <numeric>

#include "worker/tree/split/leaf_formulas.h"

namespace muster {
namespace {

struct Leaf {
  std::vector<int64_t> rows;
  int depth = 0;
  int parent = -1;
  GradientSum sum{};
  double value = 0;
  ValueRange range;
  SplitRecord split;
  std::vector<int> left_bins;
};

class NaiveGrower {
 public:
  NaiveGrower(const Problem& problem, const std::vector<Derivatives>& rows,
              const FixedPointScale& scale)
      : data_(problem.data),
        params_(problem.params),
        formulas_(params_.split, scale, !params_.monotone_constraints.empty()) {
    for (int f = 0; f < std::ssize(data_.features); ++f)
      bins_.push_back(BinsOf(data_.train, data_.features[f], f));
    for (const Derivatives row : rows) values_.push_back(Quantize(row, scale));
  }

  Tree Grow(std::vector<double>& scores) {
    leaves_.resize(1);
    leaves_[0].rows.resize(scores.size());
    std::iota(leaves_[0].rows.begin(), leaves_[0].rows.end(), 0);
    Search(leaves_[0]);
    leaves_[0].value = formulas_.Value(leaves_[0].sum);
    while (std::ssize(leaves_) < params_.num_leaves) {
      int best = -1;
      for (int i = 0; i < std::ssize(leaves_); ++i) {
        if (!formulas_.WorthMaking(leaves_[i].split)) continue;
        if (best < 0 || formulas_.Gain(leaves_[i].split) > formulas_.Gain(leaves_[best].split)) {
          best = i;
        }
      }
      if (best < 0) break;
      Split(best);
    }
    if (tree_.splits.empty()) return {.leaves = {{.count = std::ssize(scores)}}};
    for (const Leaf& leaf : leaves_) {
      tree_.leaves.push_back({Value(leaf), formulas_.Weight(leaf.sum), std::ssize(leaf.rows)});
      for (const int64_t row : leaf.rows) scores[row] += Value(leaf);
    }
    tree_.shrinkage = params_.learning_rate;
    return tree_;
  }

 private:
  double Value(const Leaf& leaf) const { return leaf.value * params_.learning_rate; }
  int Monotone(int feature) const {
    return params_.monotone_constraints.empty() ? 0 : params_.monotone_constraints[feature];
  }
  LeafFormulas ForChildren(const Leaf& leaf, SplitKind kind) const {
    return (kind == SplitKind::kLowCategories ? formulas_.ForCategoryGroups() : formulas_)
        .Within(leaf.range);
  }

  void Consider(Leaf& leaf, int feature, SplitKind kind, int bin, Side left,
                const std::vector<int>& left_bins = {}) const {
    const Side right{leaf.sum - left.sum, std::ssize(leaf.rows) - left.rows};
    const double score = ForChildren(leaf, kind).PairScore(left, right, Monotone(feature));
    if (score <= leaf.split.score) return;
    leaf.split = {left.sum, right.sum, score, feature, kind, static_cast<uint16_t>(bin)};
    leaf.left_bins = left_bins;
  }

  void SearchNumbers(Leaf& leaf, int f, const std::vector<Side>& bins) const {
    const auto value_bins = static_cast<int>(data_.features[f].upper_bounds.size());
    Side left{leaf.sum, std::ssize(leaf.rows)};
    for (int bin = value_bins - 1; bin > 0; --bin) {
      left = {left.sum - bins[bin].sum, left.rows - bins[bin].rows};
      Consider(leaf, f, SplitKind::kMissingLeft, bin - 1, left);
    }
    left = {};
    for (int bin = 0; data_.features[f].has_missing_bin && bin < value_bins; ++bin) {
      left = {left.sum + bins[bin].sum, left.rows + bins[bin].rows};
      Consider(leaf, f, SplitKind::kMissingRight, bin, left);
    }
  }

  void SearchCategories(Leaf& leaf, int f, const std::vector<Side>& bins) const {
    const SplitParams& params = params_.split;
    std::vector<int> order;
    for (int bin = 1; bin < std::ssize(bins); ++bin) {
      if (std::ssize(bins) <= params.max_cat_to_onehot) {
        Consider(leaf, f, SplitKind::kOneCategory, bin, bins[bin], {bin});
      } else if (bins[bin].rows >= params.cat_smooth && bins[bin].sum.hessian > 0) {
        order.push_back(bin);
      }
    }
    std::ranges::stable_sort(order, {}, [&](int bin) {
      return formulas_.Gradient(bins[bin].sum) /
             (formulas_.Weight(bins[bin].sum) + params.cat_smooth);
    });
    for (int end = 0; end < 2; ++end, std::ranges::reverse(order)) {
      Side left{};
      int64_t joined = 0;
      for (int i = 0; i < std::min<int>(params.max_cat_threshold, (order.size() + 1) / 2); ++i) {
        left = {left.sum + bins[order[i]].sum, left.rows + bins[order[i]].rows};
        joined += bins[order[i]].rows;
        if (!formulas_.CanBeLeaf(left) || joined < params.min_data_per_group) continue;
        if (std::ssize(leaf.rows) - left.rows < params.min_data_per_group) break;
        joined = 0;
        Consider(leaf, f, SplitKind::kLowCategories, 0, left,
                 {order.begin(), order.begin() + i + 1});
      }
    }
  }

  void Search(Leaf& leaf) const {
    for (const int64_t row : leaf.rows) leaf.sum = leaf.sum + values_[row];
    if (params_.max_depth > 0 && leaf.depth >= params_.max_depth) return;
    const RowEstimate estimate({leaf.sum, std::ssize(leaf.rows)});
    for (int f = 0; f < std::ssize(data_.features); ++f) {
      std::vector<Side> bins(data_.features[f].num_bins());
      for (const int64_t row : leaf.rows)
        bins[bins_[f][row]].sum = bins[bins_[f][row]].sum + values_[row];
      for (Side& bin : bins) bin.rows = estimate(bin.sum.hessian);
      data_.features[f].is_categorical() ? SearchCategories(leaf, f, bins)
                                         : SearchNumbers(leaf, f, bins);
    }
  }

  bool GoesLeft(const Leaf& leaf, int64_t row) const {
    const int bin = bins_[leaf.split.feature][row];
    if (leaf.split.is_categorical()) return std::ranges::count(leaf.left_bins, bin) > 0;
    const bool missing = bin == std::ssize(data_.features[leaf.split.feature].upper_bounds);
    return missing ? leaf.split.kind == SplitKind::kMissingLeft : bin <= leaf.split.bin;
  }

  void Record(const Leaf& leaf, int index) {
    const FeatureBins& bins = data_.features[leaf.split.feature];
    const auto node = static_cast<int>(tree_.splits.size());
    if (leaf.parent >= 0) {
      Tree::Split& parent = tree_.splits[leaf.parent];
      (parent.left == ~index ? parent.left : parent.right) = node;
    }
    Tree::Split& split = tree_.splits.emplace_back(Tree::Split{
        leaf.split.feature, 0, bins.has_missing_bin, leaf.split.kind != SplitKind::kMissingRight,
        ~index, ~(node + 1), formulas_.Gain(leaf.split), Value(leaf), formulas_.Weight(leaf.sum),
        std::ssize(leaf.rows)});
    if (!bins.is_categorical()) split.threshold = bins.upper_bounds[leaf.split.bin];
    for (const int bin : leaf.left_bins) split.categories.push_back(bins.categories[bin - 1]);
    std::ranges::sort(split.categories);
  }

  void Split(int index) {
    const Leaf leaf = leaves_[index];
    Leaf left{.depth = leaf.depth + 1,
              .parent = static_cast<int>(tree_.splits.size()),
              .range = leaf.range};
    Leaf right = left;
    Record(leaf, index);
    for (const int64_t row : leaf.rows) (GoesLeft(leaf, row) ? left : right).rows.push_back(row);
    left.value = ForChildren(leaf, leaf.split.kind).Value(leaf.split.left);
    right.value = ForChildren(leaf, leaf.split.kind).Value(leaf.split.right);
    const double middle = (left.value + right.value) / 2;
    if (Monotone(leaf.split.feature) > 0) left.range.high = right.range.low = middle;
    if (Monotone(leaf.split.feature) < 0) left.range.low = right.range.high = middle;
    Search(left);
    Search(right);
    leaves_[index] = left;
    leaves_.push_back(right);
  }

  const Dataset& data_;
  const TrainParams& params_;
  LeafFormulas formulas_;
  std::vector<std::vector<int>> bins_;
  std::vector<GradientSum> values_;
  std::vector<Leaf> leaves_;
  Tree tree_;
};

}  // namespace

std::vector<Tree> TrainNaively(const Problem& problem, double starting_score) {
  const Shard& shard = problem.data.train;
  const Loss& loss = problem.params.loss;
  std::vector<double> scores(shard.num_rows, starting_score);
  std::vector<Tree> trees;
  while (std::ssize(trees) < problem.params.num_iterations) {
    std::vector<Derivatives> rows;
    ExponentCounts exponents{};
    for (int64_t row = 0; row < shard.num_rows; ++row) {
      rows.push_back(Differentiate(
          loss.objective, loss, 0,
          {scores[row], shard.labels[row], shard.weights.empty() ? 1 : shard.weights[row]}));
      ++exponents.gradient[ExponentOf(rows.back().gradient)];
      ++exponents.hessian[ExponentOf(rows.back().hessian)];
    }
    const Tree tree = NaiveGrower(problem, rows, ChooseScale(exponents).value()).Grow(scores);
    if (!tree.splits.empty() || trees.empty()) trees.push_back(tree);
    if (tree.splits.empty()) break;
  }
  for (Tree::Leaf& leaf : trees[0].leaves) leaf.value += starting_score;
  for (Tree::Split& split : trees[0].splits) split.value += starting_score;
  trees[0].shrinkage = 1;
  return trees;
}

}  // namespace muster
