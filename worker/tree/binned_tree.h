// Splits and trees as they apply to binned rows.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/model/model.h"
#include "worker/tree/split/split.h"

namespace muster {

// Which bins a split sends left.
struct BinRule {
  // A numeric feature's: those up to one, and perhaps the one after its bins of values.
  struct Threshold {
    int last_left_bin = -1;
    int left_missing_bin = -1;

    MUSTER_HOST_DEVICE bool GoesLeft(int bin) const {
      return bin <= last_left_bin || bin == left_missing_bin;
    }
  };

  Threshold threshold;
  // A categorical feature's, ascending.
  int categories = 0;
  uint16_t category_bins[kMaxLeftCategories] = {};

  static BinRule Of(const SplitChoice& choice, const FeatureBins& bins);

  MUSTER_HOST_DEVICE bool GoesLeft(int bin) const {
    if (categories == 0) return threshold.GoesLeft(bin);
    return category_bins[LastWhere(categories,
                                   [&](uint32_t i) { return category_bins[i] <= bin; })] == bin;
  }
};

// Nodes are numbered as they are made: the root is 0, and a right child follows its left sibling.
struct RowSplit {
  int node;
  int left_child;
  int feature;
  BinRule rule;
};

// A node that has not been split, and the leaf of the finished tree that its rows belong to.
struct LeafPart {
  int node;
  int leaf;
  double value;
};

struct BinnedTree {
  std::vector<RowSplit> splits;  // Split i makes nodes 2 i + 1 and 2 i + 2.
  std::vector<LeafPart> leaves;

  static BinnedTree Constant(double value) { return {.leaves = {{0, 0, value}}}; }
};

// Converts trees that were grown on these bins.
class TreeBinner {
 public:
  // `features` outlive the binner.
  explicit TreeBinner(std::span<const FeatureBins> features);

  BinnedTree operator()(const Tree& tree) const;

 private:
  BinRule RuleOf(const Tree::Split& split) const;

  std::span<const FeatureBins> features_;
  std::unordered_map<int, std::unordered_map<int, uint16_t>> category_bins_;  // By feature, code.
};

}  // namespace muster
