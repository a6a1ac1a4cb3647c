#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/grow/split_tree.h"
#include "worker/tree/model/model.h"

namespace muster {

// The tree that a SplitTree holds once it needs no more rounds, in the model's terms.
struct SettledTree {
  SettledTree(const SplitTree& grown, const LeafFormulas& formulas,
              std::span<const FeatureBins> features);

  // Multiplies every value, and gives each part its leaf's.
  void Shrink(double learning_rate);
  // Records the rows in each leaf, and so in each node.
  void SetLeafRows(std::span<const int64_t> rows);

  Tree tree;
  // Rows of a node that was expanded in vain belong to the leaf that it or its ancestor became.
  std::vector<LeafPart> parts;
};

}  // namespace muster
