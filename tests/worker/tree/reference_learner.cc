#include "tests/worker/tree/reference_learner.h"

#include <cmath>
#include <numeric>

#include "worker/tree/split.h"

namespace muster {
namespace {

struct Leaf {
  std::vector<int64_t> rows;
  int depth = 0;
  int parent = -1;
  GradientSum sum{};
  SplitRecord split;
};

class NaiveGrower {
 public:
  NaiveGrower(const Problem& problem, const std::vector<Derivatives>& rows,
              const FixedPointScale& scale)
      : data_(problem.data), params_(problem.params), formulas_(params_.split, scale) {
    for (const Derivatives row : rows) values_.push_back(Quantize(row, scale));
  }

  Tree Grow(std::vector<double>& scores) {
    leaves_.resize(1);
    leaves_[0].rows.resize(scores.size());
    std::iota(leaves_[0].rows.begin(), leaves_[0].rows.end(), 0);
    Search(leaves_[0]);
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
  double Value(const Leaf& leaf) const { return formulas_.Value(leaf.sum) * params_.learning_rate; }

  void Search(Leaf& leaf) const {
    for (const int64_t row : leaf.rows) leaf.sum = leaf.sum + values_[row];
    if (params_.max_depth > 0 && leaf.depth >= params_.max_depth) return;
    const int64_t rows = std::ssize(leaf.rows);
    const RowEstimate estimate(rows, leaf.sum);
    for (int f = 0; f < std::ssize(data_.features); ++f) {
      std::vector<GradientSum> bins(data_.features[f].num_bins());
      for (const int64_t row : leaf.rows) {
        GradientSum& bin = bins[data_.train.columns[f].bytes[row]];
        bin = bin + values_[row];
      }
      const auto consider = [&](GradientSum left, int64_t left_rows, int bin, bool missing_left) {
        const GradientSum right = leaf.sum - left;
        const double score = formulas_.PairScore(left, left_rows, right, rows - left_rows);
        if (score <= leaf.split.score) return;
        leaf.split = {left, right, score, f, static_cast<int16_t>(bin), missing_left};
      };
      const auto value_bins = static_cast<int>(data_.features[f].upper_bounds.size());
      GradientSum left = leaf.sum;
      int64_t left_rows = rows;
      for (int bin = value_bins - 1; bin > 0; --bin) {
        left = left - bins[bin];
        left_rows -= estimate(bins[bin].hessian);
        consider(left, left_rows, bin - 1, true);
      }
      left = {};
      left_rows = 0;
      for (int bin = 0; data_.features[f].has_missing_bin && bin < value_bins; ++bin) {
        left = left + bins[bin];
        left_rows += estimate(bins[bin].hessian);
        consider(left, left_rows, bin, false);
      }
    }
  }

  void Split(int index) {
    const Leaf leaf = leaves_[index];
    const FeatureBins& bins = data_.features[leaf.split.feature];
    const auto node = static_cast<int>(tree_.splits.size());
    if (leaf.parent >= 0) {
      Tree::Split& parent = tree_.splits[leaf.parent];
      (parent.left == ~index ? parent.left : parent.right) = node;
    }
    tree_.splits.push_back({leaf.split.feature, bins.upper_bounds[leaf.split.bin],
                            bins.has_missing_bin, leaf.split.missing_left != 0, ~index, ~(node + 1),
                            formulas_.Gain(leaf.split), Value(leaf), formulas_.Weight(leaf.sum),
                            std::ssize(leaf.rows)});
    Leaf left{.depth = leaf.depth + 1, .parent = node};
    Leaf right = left;
    for (const int64_t row : leaf.rows) {
      const int bin = data_.train.columns[leaf.split.feature].bytes[row];
      const bool missing = bin == std::ssize(bins.upper_bounds);
      ((missing ? leaf.split.missing_left != 0 : bin <= leaf.split.bin) ? left : right)
          .rows.push_back(row);
    }
    Search(left);
    Search(right);
    leaves_[index] = left;
    leaves_.push_back(right);
  }

  const Dataset& data_;
  const TrainParams& params_;
  LeafFormulas formulas_;
  std::vector<GradientSum> values_;
  std::vector<Leaf> leaves_;
  Tree tree_;
};

}  // namespace

std::vector<Tree> TrainNaively(const Problem& problem, double starting_score) {
  const Shard& shard = problem.data.train;
  std::vector<double> scores(shard.num_rows, starting_score);
  std::vector<Tree> trees;
  while (std::ssize(trees) < problem.params.num_iterations) {
    std::vector<Derivatives> rows;
    ExponentCounts exponents{};
    for (int64_t row = 0; row < shard.num_rows; ++row) {
      rows.push_back(Differentiate(problem.params.objective, scores[row], shard.labels[row],
                                   shard.weights.empty() ? 1 : shard.weights[row]));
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
