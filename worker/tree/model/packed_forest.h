// A model's trees, laid out so that following a split takes no branch.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/model/model.h"

namespace muster {

// A position p >= 0 is a split and p < 0 is the leaf ~p. Both are numbered through all the trees.
class PackedForest {
 public:
  explicit PackedForest(std::span<const Tree> trees);

  // By tree. A tree's split i is at its root plus i.
  std::span<const int> roots() const { return roots_; }
  double LeafValue(int position) const { return leaf_values_[~position]; }

  // Whether no split is categorical or takes zero for missing.
  bool is_plain() const { return is_plain_; }

  // Where a row goes from a split. Its feature f is row[f * stride]. kPlain needs is_plain().
  template <bool kPlain>
  int Next(size_t position, const double* row, size_t stride) const {
    const Node& node = nodes_[position];
    const double value = row[node.feature * stride];
    bool passes = value * node.sign <= node.threshold;
    if constexpr (!kPlain) {
      const Exceptions& exceptions = exceptions_[position];
      passes &= std::abs(value) > exceptions.missing_bound;
      const double capped = value < exceptions.highest_code ? value : exceptions.highest_code;
      const double code = capped > exceptions.lowest_code ? capped : exceptions.lowest_code;
      const size_t bit = exceptions.first_bit + static_cast<int64_t>(code);
      passes |= (category_words_[bit / 32] >> (bit % 32)) & 1;
    }
    return node.children[passes];
  }

  // The child that the model's split calls left.
  int Left(size_t position) const { return nodes_[position].children[nodes_[position].sign > 0]; }

 private:
  // NaN fails the test, so a split that sends it left is mirrored, with a sign of -1.
  struct Node {
    double threshold;  // NaN if the test always fails.
    double sign;
    size_t feature;
    std::array<int, 2> children;  // For a value that fails, and one that passes.
  };

  // A value also fails if it is within the bound of zero, and passes if its bit is set. Codes are
  // clamped to the clear bits on either side of the split's set.
  struct Exceptions {
    double missing_bound = -1;
    double lowest_code = -1;
    double highest_code = 0;
    int64_t first_bit = 1;
  };

  void AddSplit(const Tree::Split& split, int left, int right);

  bool is_plain_ = true;
  std::vector<int> roots_;
  std::vector<Node> nodes_;
  std::vector<Exceptions> exceptions_;          // By node.
  std::vector<uint32_t> category_words_ = {0};  // A clear word is before and after each set.
  std::vector<double> leaf_values_;
};

}  // namespace muster
