#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/kernels.h"
#include "worker/tree/model/model.h"
#include "worker/tree/split_tree.h"

namespace muster {

RowSplit MakeRowSplit(int node, int left_child, const SplitRecord& split,
                      std::span<const FeatureBins> features);

// A finished tree in both its forms: on values, for the model, and on bins, for binned rows.
class GrownTree {
 public:
  // `settled` needs no more rounds.
  GrownTree(const SplitTree& settled, const LeafFormulas& formulas,
            std::span<const FeatureBins> features, double learning_rate);

  // Records the rows in each leaf, and so in each node.
  void SetLeafRows(std::span<const int64_t> rows);

  const Tree& tree() const { return tree_; }
  // Parents come before their children.
  const std::vector<RowSplit>& splits() const { return splits_; }
  const std::vector<LeafPart>& leaves() const { return leaves_; }

 private:
  Tree tree_;
  std::vector<RowSplit> splits_;
  std::vector<LeafPart> leaves_;
};

}  // namespace muster
