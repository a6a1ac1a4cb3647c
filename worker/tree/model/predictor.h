// Predictions for batches of rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/model/model.h"

namespace muster {

// A model laid out for speed. Safe to use from several threads at once.
class Predictor {
 public:
  explicit Predictor(const Model& model);

  // Feature f of row r is values[f * stride + r], and NaN if missing. Works on the calling thread.
  void Predict(const double* values, size_t stride, std::span<double> predictions) const;

 private:
  // Rows go through each tree together, a level at a time, so that no branch depends on a value.
  static constexpr int kTileRows = 256;

  // A copy of a feature in which missing values compare as going to one side.
  struct Input {
    int feature;
    bool missing_left;
  };

  // Cursors hold a row of the tile in their low bits and a node above them.
  struct Node {
    double threshold;
    int64_t input_offset;             // Of its input in the tile.
    std::array<int64_t, 2> children;  // As in Tree::Split, times kTileRows.
  };

  struct PackedTree {
    std::vector<Node> nodes;
    std::vector<double> leaf_values;
  };

  void FillTile(const double* values, size_t stride, int num_rows, double* tile) const;
  static void AddTree(const PackedTree& tree, const double* tile, std::span<double> scores);

  Objective objective_;
  std::vector<Input> inputs_;
  std::vector<PackedTree> trees_;
};

}  // namespace muster
