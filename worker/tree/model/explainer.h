// SHAP values: how much each feature adds to a row's raw score.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/model/model.h"
#include "worker/tree/model/packed_forest.h"
#include "worker/tree/model/quadrature.h"

namespace muster {

// Gives the values of path-dependent TreeSHAP, which LightGBM calls pred_contrib. Works on the
// calling thread, and is safe to use from several at once.
//
// For a leaf, let z(j) be the share of training rows that its path's splits on feature j let
// through, and o(j) be 1 if they let the explained row through, else 0. The leaf adds to feature i
// its value times (o(i) - z(i)) times the integral, over t from 0 to 1, of the product over the
// path's other features of z(j) (1 - t) + o(j) t. At each point of a quadrature rule, one pass down
// the tree makes those products and one pass up sums them, for many rows at once.
class Explainer {
 public:
  // FAILED_PRECONDITION if the model lacks its nodes' row counts.
  static absl::StatusOr<Explainer> Create(const Model& model);

  // Values per row: for each output, one per feature and then the expected score.
  size_t width() const { return expected_scores_.size() * (num_features_ + 1); }

  // `values` is as for Predictor. The result has all rows' first value, then all rows' second, and
  // so on, so its size gives the number of rows.
  void Explain(const double* values, size_t stride, std::span<double> contributions) const;

 private:
  // An edge is twice a split's index, plus 1 on its right.
  struct Split {
    int feature = 0;
    int earlier_edge = -1;        // The nearest above it that is on the same feature.
    double earlier_share = 1;     // z(feature) on the way to this split.
    std::array<int, 2> children;  // Leaves are numbered after the splits.
    std::array<double, 2> shares;
    std::array<double, 2> scales;  // A leaf's value, or 1 for a split.
  };

  struct Plan {
    std::vector<Split> splits;
    int degree = 0;  // Of its integrands: the most features on a path, less 1.
  };

  struct Workspace;

  explicit Explainer(const Model& model);

  static Plan PlanTree(const Tree& tree);
  void FindTurns(size_t tree, const double* values, size_t stride, Workspace& space) const;
  static void MultiplyDown(const Plan& plan, double t, Workspace& space);
  static void SumUp(const Plan& plan, QuadraturePoint point, Workspace& space,
                    double* contributions, size_t stride);

  PackedForest forest_;
  size_t num_features_;
  size_t most_splits_ = 0;
  std::vector<Plan> plans_;                            // By tree.
  std::map<int, std::vector<QuadraturePoint>> rules_;  // By degree.
  std::vector<double> expected_scores_;                // By output.
};

}  // namespace muster
