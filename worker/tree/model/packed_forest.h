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
// Feature f of row r is values[f * stride + r].
class PackedForest {
 public:
  static constexpr int kMostRows = 256;  // For Advance.

  explicit PackedForest(std::span<const Tree> trees);

  // By tree. A tree's split i is at its root plus i.
  std::span<const int> roots() const { return roots_; }
  int NumSplits(size_t tree) const { return split_counts_[tree]; }
  double LeafValue(int position) const { return leaf_values_[~position]; }

  // Whether no split is categorical or takes zero for missing.
  bool is_plain() const { return is_plain_; }

  // Where row 0 goes from a split. kPlain needs is_plain().
  template <bool kPlain>
  int Next(size_t position, const double* values, size_t stride) const {
    const Node& node = nodes_[position];
    const double value = values[node.feature * stride];
    bool passes = node.Passes(value);
    if constexpr (!kPlain) {
      const Exceptions& exceptions = exceptions_[position];
      passes &= exceptions.IsPresent(value);
      const int code = exceptions.Code(value);
      passes |= HasBit(category_words_[exceptions.first_word + WordOf(code)], code);
    }
    return node.children[passes];
  }

  // Moves on the rows that are at a split, given every row's position. Tests all the rows, in
  // vectors.
  void Advance(int split, const double* values, size_t stride, std::span<int> positions) const;

  // The child that the model's split calls left.
  int Left(size_t position) const { return nodes_[position].children[nodes_[position].sign > 0]; }

 private:
  // NaN fails the test, so a split that sends it left is mirrored, with a sign of -1.
  struct Node {
    double threshold;  // NaN if the test always fails.
    double sign;
    size_t feature;
    std::array<int, 2> children;  // For a value that fails, and one that passes.

    bool Passes(double value) const { return value * sign <= threshold; }
  };

  // A value also fails if it is not present, and passes if it is in the set.
  struct Exceptions {
    double missing_bound = -1;
    // Codes are clamped to the clear bits on either side of the set.
    double lowest_code = -1;
    double highest_code = -1;
    size_t first_word = 1;

    bool has_set() const { return highest_code > lowest_code; }

    bool IsPresent(double value) const { return std::fabs(value) > missing_bound; }

    int Code(double value) const {
      const double capped = value < highest_code ? value : highest_code;
      return static_cast<int>(capped > lowest_code ? capped : lowest_code);
    }
  };

  static int WordOf(int code) { return code >> 5; }
  // Shifts the bit into the sign, the one form of this test that GCC vectorises.
  static bool HasBit(uint32_t word, int code) {
    return static_cast<int32_t>(word << (~code & 31)) < 0;
  }

  void AddSplit(const Tree::Split& split, int left, int right);

  bool is_plain_ = true;
  std::vector<int> roots_;
  std::vector<int> split_counts_;
  std::vector<Node> nodes_;
  std::vector<Exceptions> exceptions_;          // By node.
  std::vector<uint32_t> category_words_ = {0};  // A clear word is before and after each set.
  std::vector<double> leaf_values_;
};

}  // namespace muster
