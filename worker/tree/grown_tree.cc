#include "worker/tree/grown_tree.h"

namespace muster {

RowSplit MakeRowSplit(int node, int left_child, const SplitRecord& split,
                      std::span<const FeatureBins> features) {
  const auto missing_bin = static_cast<int>(features[split.feature].upper_bounds.size());
  return {node, left_child, split.feature,
          BinTest(split.bin, split.missing_left != 0, missing_bin)};
}

GrownTree::GrownTree(const SplitTree& settled, const LeafFormulas& formulas,
                     std::span<const FeatureBins> features, double learning_rate) {
  const std::vector<SplitTree::Step> steps = settled.Replay();
  tree_.shrinkage = learning_rate;
  tree_.splits.resize(steps.size());
  tree_.leaves.resize(steps.size() + 1);
  leaves_.resize(steps.size() + 1);
  std::vector<int*> link_to_leaf(steps.size() + 1);

  const auto set_leaf = [&](int leaf, int node, GradientSum sum, int& link) {
    tree_.leaves[leaf] = {formulas.Value(sum) * learning_rate, formulas.Weight(sum)};
    leaves_[leaf] = {node, leaf, tree_.leaves[leaf].value};
    link = ~leaf;
    link_to_leaf[leaf] = &link;
  };
  for (int i = 0; i < std::ssize(steps); ++i) {
    const SplitTree::Node& node = settled.node(steps[i].node);
    const SplitRecord& record = node.split;
    const FeatureBins& bins = features[record.feature];
    const GradientSum sum = record.left + record.right;
    splits_.push_back(MakeRowSplit(steps[i].node, node.left_child, record, features));

    if (i > 0) *link_to_leaf[steps[i].leaf] = i;
    Tree::Split& split = tree_.splits[i];
    split = {.feature = record.feature,
             .threshold = bins.upper_bounds[record.bin],
             .has_missing = bins.has_missing_bin,
             .missing_left = record.missing_left != 0,
             .gain = node.gain,
             .value = formulas.Value(sum) * learning_rate,
             .weight = formulas.Weight(sum)};
    set_leaf(steps[i].leaf, node.left_child, record.left, split.left);
    set_leaf(i + 1, node.left_child + 1, record.right, split.right);
  }
}

void GrownTree::SetLeafRows(std::span<const int64_t> rows) {
  for (size_t leaf = 0; leaf < rows.size(); ++leaf) tree_.leaves[leaf].count = rows[leaf];
  const auto count = [&](int child) {
    return child < 0 ? rows[~child] : tree_.splits[child].count;
  };
  for (auto split = tree_.splits.rbegin(); split != tree_.splits.rend(); ++split) {
    split->count = count(split->left) + count(split->right);
  }
}

}  // namespace muster
