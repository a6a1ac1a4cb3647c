#include "worker/tree/grow/settled_tree.h"

#include <algorithm>

namespace muster {
namespace {

// Sets what decides a row's way.
Tree::Split OnValues(const SplitChoice& choice, const FeatureBins& bins) {
  Tree::Split split{.feature = choice.split.feature};
  if (choice.split.is_categorical()) {
    const BinRule rule = BinRule::Of(choice, bins);
    for (const int bin : std::span(rule.category_bins, rule.categories)) {
      split.categories.push_back(bins.categories[bin - 1]);
    }
    std::ranges::sort(split.categories);
  } else {
    split.threshold = bins.upper_bounds[choice.split.bin];
    split.has_missing = bins.has_missing_bin;
    split.missing_left = choice.split.kind == SplitKind::kMissingLeft;
  }
  return split;
}

}  // namespace

SettledTree::SettledTree(const SplitTree& grown, const LeafFormulas& formulas,
                         std::span<const FeatureBins> features) {
  const std::vector<SplitTree::Step>& steps = grown.steps();
  tree.splits.resize(steps.size());
  tree.leaves.resize(steps.size() + 1);
  std::vector<LeafPart> open(steps.size() + 1);
  std::vector<int*> link_to_leaf(steps.size() + 1);

  const auto set_leaf = [&](int leaf, int node, GradientSum sum, int& link) {
    tree.leaves[leaf] = {grown.node(node).value, formulas.Weight(sum)};
    open[leaf] = {node, leaf};
    link = ~leaf;
    link_to_leaf[leaf] = &link;
  };
  for (int i = 0; i < std::ssize(steps); ++i) {
    const SplitTree::Node& node = grown.node(steps[i].node);
    const SplitRecord& record = node.choice.split;
    const GradientSum sum = record.left + record.right;
    if (i > 0) *link_to_leaf[steps[i].leaf] = i;
    Tree::Split& split = tree.splits[i] = OnValues(node.choice, features[record.feature]);
    split.gain = node.gain;
    split.value = i > 0 ? node.value : formulas.Value(sum);
    split.weight = formulas.Weight(sum);
    set_leaf(steps[i].leaf, node.left_child, record.left, split.left);
    set_leaf(i + 1, node.left_child + 1, record.right, split.right);
  }

  while (!open.empty()) {
    const LeafPart part = open.back();
    open.pop_back();
    if (const SplitTree::Node& node = grown.node(part.node); node.expanded()) {
      open.push_back({node.left_child, part.leaf});
      open.push_back({node.left_child + 1, part.leaf});
    } else {
      parts.push_back(part);
    }
  }
}

void SettledTree::Shrink(double learning_rate) {
  tree.shrinkage = learning_rate;
  for (Tree::Split& split : tree.splits) split.value *= learning_rate;
  for (Tree::Leaf& leaf : tree.leaves) leaf.value *= learning_rate;
  for (LeafPart& part : parts) part.value = tree.leaves[part.leaf].value;
}

void SettledTree::SetLeafRows(std::span<const int64_t> rows) {
  for (size_t leaf = 0; leaf < rows.size(); ++leaf) tree.leaves[leaf].count = rows[leaf];
  for (auto split = tree.splits.rbegin(); split != tree.splits.rend(); ++split) {
    split->count = tree.CountOf(split->left) + tree.CountOf(split->right);
  }
}

}  // namespace muster
