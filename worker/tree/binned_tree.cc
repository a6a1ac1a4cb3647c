#include "worker/tree/binned_tree.h"

#include <algorithm>

namespace muster {

BinRule BinRule::Of(const SplitChoice& choice, const FeatureBins& bins) {
  const SplitRecord& split = choice.split;
  if (!split.is_categorical()) {
    const auto missing_bin = static_cast<int>(bins.upper_bounds.size());
    return {{split.bin, split.kind == SplitKind::kMissingLeft ? missing_bin : -1}};
  }
  if (!split.groups_categories()) return {.categories = 1, .category_bins = {split.bin}};
  BinRule rule{.categories = split.bin};
  std::partial_sort_copy(choice.left_bins, choice.left_bins + split.bin, rule.category_bins,
                         rule.category_bins + split.bin);
  return rule;
}

TreeBinner::TreeBinner(std::span<const FeatureBins> features) : features_(features) {
  for (int f = 0; f < std::ssize(features); ++f) {
    uint16_t bin = 0;
    for (const int code : features[f].categories) category_bins_[f][code] = ++bin;
  }
}

BinRule TreeBinner::RuleOf(const Tree::Split& split) const {
  const FeatureBins& bins = features_[split.feature];
  SplitChoice choice;
  if (split.categories.empty()) {
    choice.split.kind = split.missing_left ? SplitKind::kMissingLeft : SplitKind::kMissingRight;
    choice.split.bin =
        std::ranges::lower_bound(bins.upper_bounds, split.threshold) - bins.upper_bounds.begin();
  } else {
    choice.split.kind = SplitKind::kLowCategories;
    for (const int code : split.categories) {
      choice.left_bins[choice.split.bin++] = category_bins_.at(split.feature).at(code);
    }
  }
  return BinRule::Of(choice, bins);
}

BinnedTree TreeBinner::operator()(const Tree& tree) const {
  if (tree.splits.empty()) return BinnedTree::Constant(tree.leaves[0].value);
  BinnedTree binned;
  std::vector<int> node_of_split(tree.splits.size());
  for (int i = 0; i < std::ssize(tree.splits); ++i) {
    const Tree::Split& split = tree.splits[i];
    int node = 2 * i + 1;
    binned.splits.push_back({node_of_split[i], node, split.feature, RuleOf(split)});
    for (const int child : {split.left, split.right}) {
      if (child >= 0) {
        node_of_split[child] = node++;
      } else {
        binned.leaves.push_back({node++, ~child, tree.leaves[~child].value});
      }
    }
  }
  return binned;
}

}  // namespace muster
