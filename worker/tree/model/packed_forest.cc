#include "worker/tree/model/packed_forest.h"

#include <limits>

#include "worker/simd/vectorize.h"
#include "worker/tree/model/category_set.h"

namespace muster {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNever = std::numeric_limits<double>::quiet_NaN();

// A pass over the rows for each word of a short set vectorises, which looking words up does not.
constexpr int kMostScannedWords = 8;

// x <= JustBelow(limit) means x < limit.
double JustBelow(double limit) {
  return limit == -kInfinity ? kNever : std::nextafter(limit, -kInfinity);
}

// The threshold that sends all the values that count as zero the way of zero.
double AroundZero(double threshold) {
  if (std::abs(threshold) > kZeroBound) return threshold;
  return threshold >= 0 ? kZeroBound : JustBelow(-kZeroBound);
}

}  // namespace

PackedForest::PackedForest(std::span<const Tree> trees) {
  for (const Tree& tree : trees) {
    const int first_split = std::ssize(nodes_);
    const int first_leaf = std::ssize(leaf_values_);
    const auto position = [&](int child) {
      return child >= 0 ? first_split + child : ~(first_leaf + ~child);
    };
    roots_.push_back(position(tree.splits.empty() ? ~0 : 0));
    split_counts_.push_back(std::ssize(tree.splits));
    for (const Tree::Split& split : tree.splits) {
      AddSplit(split, position(split.left), position(split.right));
    }
    for (const Tree::Leaf& leaf : tree.leaves) leaf_values_.push_back(leaf.value);
  }
}

void PackedForest::AddSplit(const Tree::Split& split, int left, int right) {
  const size_t feature = split.feature;
  Exceptions& exceptions = exceptions_.emplace_back();
  if (!split.categories.empty()) {
    is_plain_ = false;
    exceptions.first_word = category_words_.size();
    exceptions.highest_code = split.categories.back() + 1.0;
    AppendCategorySet(split.categories, category_words_);
    category_words_.push_back(0);
    nodes_.push_back({kNever, 1, feature, {right, left}});
    return;
  }
  if (split.has_missing && split.zero_is_missing) {
    is_plain_ = false;
    exceptions.missing_bound = kZeroBound;
  }
  const double threshold = AroundZero(split.threshold);
  const bool missing_left = split.has_missing ? split.missing_left : 0 <= threshold;
  nodes_.push_back(missing_left ? Node{JustBelow(-threshold), -1, feature, {left, right}}
                                : Node{threshold, 1, feature, {right, left}});
}

MUSTER_VECTORIZED void PackedForest::Advance(int split, const double* values, size_t stride,
                                             std::span<int> positions) const {
  const Node node = nodes_[split];
  const Exceptions exceptions = exceptions_[split];
  const double* column = values + node.feature * stride;
  const size_t num_rows = positions.size();
  const auto move = [&](size_t row, bool passes) {
    const int next = passes ? node.children[1] : node.children[0];
    positions[row] = positions[row] == split ? next : positions[row];
  };
  if (exceptions.missing_bound > 0) {
    for (size_t row = 0; row < num_rows; ++row) {
      move(row, node.Passes(column[row]) && exceptions.IsPresent(column[row]));
    }
    return;
  }
  if (!exceptions.has_set()) {
    for (size_t row = 0; row < num_rows; ++row) move(row, node.Passes(column[row]));
    return;
  }
  std::array<int, kMostRows> codes;
  std::array<uint32_t, kMostRows> words;
  for (size_t row = 0; row < num_rows; ++row) codes[row] = exceptions.Code(column[row]);
  const uint32_t* set = &category_words_[exceptions.first_word];
  if (const int last = WordOf(exceptions.highest_code); last < kMostScannedWords) {
    words.fill(0);
    for (int i = 0; i <= last; ++i) {
      const uint32_t word = set[i];
      for (size_t row = 0; row < num_rows; ++row) words[row] |= WordOf(codes[row]) == i ? word : 0;
    }
  } else {
    for (size_t row = 0; row < num_rows; ++row) words[row] = set[WordOf(codes[row])];
  }
  for (size_t row = 0; row < num_rows; ++row) move(row, HasBit(words[row], codes[row]));
}

}  // namespace muster
