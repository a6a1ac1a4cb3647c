#include "worker/tree/model/parse_trees.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <oneapi/tbb/parallel_for.h>

#include "worker/tree/model/category_set.h"
#include "worker/tree/model/text_format.h"

namespace muster::text_format {
namespace {

// Sets one member of every item.
template <typename Item, typename T>
absl::Status Fill(const Section& section, std::string_view key, std::vector<Item>& items,
                  T Item::* member) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<T> list, section.List<T>(key, items.size()));
  for (size_t i = 0; i < items.size(); ++i) items[i].*member = list[i];
  return absl::OkStatus();
}

// The same for a line that LightGBM lets a file leave out, or leave empty.
template <typename Item, typename T>
absl::Status FillIfGiven(const Section& section, std::string_view key, std::vector<Item>& items,
                         T Item::* member) {
  return section.IsGiven(key) ? Fill(section, key, items, member) : absl::OkStatus();
}

// The thresholds of the categorical splits count up from 0, and say which set each has.
absl::Status ParseCategorySets(const Section& section, const std::vector<Tree::Split*>& splits) {
  MUSTER_ASSIGN_OR_RETURN(const auto starts,
                          section.List<size_t>("cat_boundaries", splits.size() + 1));
  MUSTER_ASSIGN_OR_RETURN(const auto words, section.List<uint32_t>("cat_threshold", starts.back()));
  for (size_t i = 0; i < splits.size(); ++i) {
    if (splits[i]->threshold != static_cast<double>(i)) {
      return InvalidArgument("categorical split %d has the threshold %g", i, splits[i]->threshold);
    }
    if (starts[i] > starts[i + 1] || starts[i + 1] > words.size() ||
        starts[i + 1] - starts[i] > kMaxCategoryWords) {
      return InvalidArgument("cat_boundaries has the bad value %d", starts[i + 1]);
    }
    splits[i]->threshold = 0;
    splits[i]->categories =
        CategoriesIn(std::span(words).subspan(starts[i], starts[i + 1] - starts[i]));
    if (splits[i]->categories.empty()) return InvalidArgument("cat_threshold has an empty set");
  }
  return absl::OkStatus();
}

absl::Status ParseDecisions(const Section& section, std::vector<Tree::Split>& splits) {
  std::vector<int> types(splits.size());
  if (section.Has("decision_type")) {
    MUSTER_ASSIGN_OR_RETURN(types, section.List<int>("decision_type", splits.size()));
  }
  std::vector<Tree::Split*> categorical;
  for (size_t i = 0; i < splits.size(); ++i) {
    if (types[i] < 0 || types[i] >= (kZeroIsMissing | kNanIsMissing)) {
      return InvalidArgument("decision_type has the bad value %d", types[i]);
    }
    if (types[i] & kCategorical) categorical.push_back(&splits[i]);
    splits[i].missing_left = (types[i] & kMissingGoesLeft) != 0;
    splits[i].has_missing = (types[i] & (kZeroIsMissing | kNanIsMissing)) != 0;
    splits[i].zero_is_missing = (types[i] & kZeroIsMissing) != 0;
  }
  return categorical.empty() ? absl::OkStatus() : ParseCategorySets(section, categorical);
}

absl::Status ParseSplits(const Section& section, std::vector<Tree::Split>& splits) {
  using Split = Tree::Split;
  MUSTER_RETURN_IF_ERROR(Fill(section, "split_feature", splits, &Split::feature));
  MUSTER_RETURN_IF_ERROR(Fill(section, "threshold", splits, &Split::threshold));
  MUSTER_RETURN_IF_ERROR(Fill(section, "left_child", splits, &Split::left));
  MUSTER_RETURN_IF_ERROR(Fill(section, "right_child", splits, &Split::right));
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "split_gain", splits, &Split::gain));
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "internal_value", splits, &Split::value));
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "internal_weight", splits, &Split::weight));
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "internal_count", splits, &Split::count));
  return ParseDecisions(section, splits);
}

// Children that follow their parent, and are each used once, make a tree that reaches every node.
absl::Status CheckTree(const Tree& tree, int num_features) {
  const int num_leaves = static_cast<int>(tree.leaves.size());
  std::vector<bool> used(tree.leaves.size() + tree.splits.size());
  for (int i = 0; i < std::ssize(tree.splits); ++i) {
    const Tree::Split& split = tree.splits[i];
    if (split.feature < 0 || split.feature >= num_features) {
      return InvalidArgument("split_feature %d is not one of the %d features", split.feature,
                             num_features);
    }
    for (const int child : {split.left, split.right}) {
      const bool in_range = child < 0 ? ~child < num_leaves : child > i && child < num_leaves - 1;
      if (!in_range || used[child + num_leaves]) {
        return InvalidArgument("split %d cannot have the child %d", i, child);
      }
      used[child + num_leaves] = true;
    }
  }
  for (const Tree::Leaf& leaf : tree.leaves) {
    if (std::isinf(leaf.value)) return InvalidArgument("leaf_value has an infinite value");
  }
  return absl::OkStatus();
}

absl::Status ParseTree(const Section& section, int num_features, Tree& tree) {
  if (section.Text("is_linear").value_or("0") != "0") return Unsupported("linear trees");
  MUSTER_ASSIGN_OR_RETURN(const size_t num_leaves, section.Value<size_t>("num_leaves"));
  if (num_leaves == 0) return InvalidArgument("num_leaves is 0");
  // The leaves come from the text, so that a wrong num_leaves allocates nothing.
  MUSTER_ASSIGN_OR_RETURN(const auto values, section.List<double>("leaf_value", num_leaves));
  for (const double value : values) tree.leaves.push_back({.value = value});
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "leaf_weight", tree.leaves, &Tree::Leaf::weight));
  MUSTER_RETURN_IF_ERROR(FillIfGiven(section, "leaf_count", tree.leaves, &Tree::Leaf::count));
  if (section.Has("shrinkage")) {
    MUSTER_ASSIGN_OR_RETURN(tree.shrinkage, section.Value<double>("shrinkage"));
  }
  tree.splits.resize(num_leaves - 1);
  if (num_leaves > 1) MUSTER_RETURN_IF_ERROR(ParseSplits(section, tree.splits));
  return CheckTree(tree, num_features);
}

}  // namespace

absl::StatusOr<std::vector<Tree>> ParseTrees(const Sections& sections, int num_features) {
  std::vector<Tree> trees(sections.trees.size());
  if (sections.header.Has("tree_sizes")) {
    MUSTER_RETURN_IF_ERROR(sections.header.List<size_t>("tree_sizes", trees.size()).status());
  }
  std::vector<absl::Status> results(trees.size());
  tbb::parallel_for(size_t{0}, trees.size(), [&](size_t i) {
    results[i] = ParseTree(sections.trees[i], num_features, trees[i]);
  });
  for (size_t i = 0; i < results.size(); ++i) {
    MUSTER_RETURN_IF_ERROR(Annotate(results[i], absl::StrCat("tree ", i)));
  }
  return trees;
}

}  // namespace muster::text_format
