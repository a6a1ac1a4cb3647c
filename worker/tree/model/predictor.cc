#include "worker/tree/model/predictor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace muster {
namespace {

// A walk takes one row down one tree. This many advance together, a level at a time, so that none
// waits for another's loads and no branch depends on a value.
constexpr int kWalks = PackedForest::kMostRows;

// A tree's first splits see most of the rows. Given enough rows to fill vectors, it is faster to
// test every row at each of those than to walk.
constexpr int kSweptSplits = 64;
constexpr size_t kFewestSweptRows = 32;

// Sets the positions from which rows walk down a tree.
void Start(const PackedForest& forest, size_t tree, const double* values, size_t stride,
           std::span<int> positions) {
  const int root = forest.roots()[tree];
  std::ranges::fill(positions, root);
  if (positions.size() < kFewestSweptRows) return;
  const int end = root + std::min(forest.NumSplits(tree), kSweptSplits);
  for (int split = root; split < end; ++split) forest.Advance(split, values, stride, positions);
}

// Walk w takes row w % lanes from positions[w], where it leaves the leaf that it reaches. `lanes`
// is a power of two, and a walk that has no row starts at a leaf.
template <bool kPlain>
void WalkToLeaves(const PackedForest& forest, const double* values, size_t stride, size_t lanes,
                  std::span<int> positions) {
  std::array<int64_t, kWalks> cursors;  // Position * kWalks + walk, of the walks still at a split.
  size_t active = 0;
  const auto advance = [&](size_t walk, int64_t position) {
    cursors[active] = position * kWalks + walk;
    active += position >= 0;
  };
  for (size_t walk = 0; walk < positions.size(); ++walk) advance(walk, positions[walk]);
  while (active > 0) {
    const std::span level = std::span(cursors).first(active);
    active = 0;
    for (const uint64_t cursor : level) {
      const size_t walk = cursor % kWalks;
      const int next = forest.Next<kPlain>(cursor / kWalks, values + (walk & (lanes - 1)), stride);
      positions[walk] = next;
      advance(walk, next);
    }
  }
}

// Turns scores into the logarithms of their classes' probabilities.
void ShiftForSoftmax(std::span<double> scores, size_t outputs) {
  const size_t num_rows = scores.size() / outputs;
  for (size_t row = 0; row < num_rows; ++row) {
    double shift = 0;
    SoftmaxShift<1>(&scores[row], num_rows, outputs, 1, &shift);
    for (size_t i = row; i < scores.size(); i += num_rows) scores[i] -= shift;
  }
}

}  // namespace

Predictor::Predictor(const Model& model)
    : forest_(model.trees),
      outputs_(model.outputs),
      objective_(model.objective),
      link_(model.link),
      sigmoid_(model.objective == Objective::kBinary ? model.sigmoid : 1),
      averaged_rounds_(model.is_random_forest ? std::max<size_t>(model.trees.size() / outputs_, 1)
                                              : 1) {}

void Predictor::RawScores(const double* values, size_t stride, std::span<double> scores) const {
  const auto walk_to_leaves = forest_.is_plain() ? WalkToLeaves<true> : WalkToLeaves<false>;
  const size_t total_trees = forest_.roots().size();
  const size_t total_rows = scores.size() / outputs_;
  std::ranges::fill(scores, 0);
  std::array<int, kWalks> positions;
  for (size_t first_row = 0; first_row < total_rows; first_row += kWalks) {
    // The fewer the rows, the more trees they go down at once.
    const size_t num_rows = std::min<size_t>(kWalks, total_rows - first_row);
    const size_t lanes = std::bit_ceil(num_rows);
    positions.fill(~0);
    for (size_t first_tree = 0; first_tree < total_trees; first_tree += kWalks / lanes) {
      const size_t num_trees = std::min(kWalks / lanes, total_trees - first_tree);
      for (size_t i = 0; i < num_trees; ++i) {
        Start(forest_, first_tree + i, values + first_row, stride,
              {&positions[i * lanes], num_rows});
      }
      walk_to_leaves(forest_, values + first_row, stride, lanes,
                     std::span(positions).first(num_trees * lanes));
      for (size_t i = 0; i < num_trees; ++i) {
        double* sums = &scores[(first_tree + i) % outputs_ * total_rows + first_row];
        for (size_t row = 0; row < num_rows; ++row) {
          sums[row] += forest_.LeafValue(positions[i * lanes + row]);
        }
      }
    }
  }
}

void Predictor::Predict(const double* values, size_t stride, std::span<double> predictions) const {
  RawScores(values, stride, predictions);
  for (double& score : predictions) score /= averaged_rounds_;
  if (objective_ == Objective::kMulticlass) ShiftForSoftmax(predictions, outputs_);
  for (double& score : predictions) score = Transform(score);
}

double Predictor::Transform(double score) const {
  if (link_ == Model::ForeignLink::kSignedSquare) return score * std::abs(score);
  if (link_ == Model::ForeignLink::kSoftplus) return std::log1p(Exp(score));
  return Prediction(objective_, sigmoid_ * score);
}

}  // namespace muster
