#include "worker/tree/model/predictor.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>

namespace muster {

Predictor::Predictor(const Model& model) : objective_(model.objective) {
  std::map<std::pair<int, bool>, int64_t> offsets;
  for (const Tree& tree : model.trees) {
    PackedTree& packed = trees_.emplace_back();
    for (const Tree::Split& split : tree.splits) {
      const bool missing_left = split.has_missing ? split.missing_left : 0 <= split.threshold;
      const auto [offset, is_new] =
          offsets.try_emplace({split.feature, missing_left}, std::ssize(inputs_) * kTileRows);
      if (is_new) inputs_.push_back({split.feature, missing_left});
      packed.nodes.push_back({split.threshold,
                              offset->second,
                              {int64_t{split.left} * kTileRows, int64_t{split.right} * kTileRows}});
    }
    for (const Tree::Leaf& leaf : tree.leaves) packed.leaf_values.push_back(leaf.value);
  }
}

void Predictor::Predict(const double* values, size_t stride, std::span<double> predictions) const {
  const auto tile = std::make_unique_for_overwrite<double[]>(inputs_.size() * kTileRows);
  for (size_t first = 0; first < predictions.size(); first += kTileRows) {
    const int num_rows = std::min<size_t>(kTileRows, predictions.size() - first);
    const std::span<double> scores = predictions.subspan(first, num_rows);
    FillTile(values + first, stride, num_rows, tile.get());
    std::ranges::fill(scores, 0);
    for (const PackedTree& tree : trees_) AddTree(tree, tile.get(), scores);
    for (double& score : scores) score = Prediction(objective_, score);
  }
}

void Predictor::FillTile(const double* values, size_t stride, int num_rows, double* tile) const {
  for (const Input& input : inputs_) {
    // Minus infinity is at most any threshold, and NaN is at most none.
    const double missing = input.missing_left ? -std::numeric_limits<double>::infinity()
                                              : std::numeric_limits<double>::quiet_NaN();
    const double* column = values + input.feature * stride;
    for (int row = 0; row < num_rows; ++row) {
      const double value = std::abs(column[row]) <= kZeroBound ? 0 : column[row];
      tile[row] = std::isnan(value) ? missing : value;
    }
    tile += kTileRows;
  }
}

void Predictor::AddTree(const PackedTree& tree, const double* tile, std::span<double> scores) {
  const size_t num_rows = scores.size();
  std::array<int64_t, kTileRows> cursors;  // Of the rows that have not reached a leaf.
  std::array<int64_t, kTileRows> reached;  // By row.
  for (size_t row = 0; row < num_rows; ++row) {
    cursors[row] = row;
    reached[row] = -kTileRows;
  }
  const Node* nodes = tree.nodes.data();
  for (size_t active = tree.nodes.empty() ? 0 : num_rows; active > 0;) {
    size_t kept = 0;
    for (const uint64_t cursor : std::span(cursors).first(active)) {
      const Node& node = nodes[cursor / kTileRows];
      const int64_t row = cursor % kTileRows;
      const int64_t child = node.children[!(tile[node.input_offset + row] <= node.threshold)];
      reached[row] = child;
      cursors[kept] = child + row;
      kept += child >= 0;
    }
    active = kept;
  }
  for (size_t row = 0; row < num_rows; ++row) {
    scores[row] += tree.leaf_values[~(reached[row] / kTileRows)];
  }
}

}  // namespace muster
