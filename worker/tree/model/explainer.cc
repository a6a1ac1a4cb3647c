#include "worker/tree/model/explainer.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "common/status.h"
#include "worker/simd/vectorize.h"

namespace muster {
namespace {

constexpr size_t kTileRows = 64;

// What a row does at a split. It is astray if it left the path at a split on the same feature. As
// wide as a double, so that a vector of turns selects among vectors of doubles.
enum Turn : int64_t { kLeft, kRight, kAstray };

struct alignas(64) Products : std::array<double, kTileRows> {};
struct alignas(64) Turns : std::array<int64_t, kTileRows> {};

// A number for each case of an edge: the row takes it, takes the other one, or is astray.
struct ByTurn {
  double taken;
  double missed;
  double astray;

  double For(int64_t turn, Turn side) const {
    const double other = turn == kAstray ? astray : missed;
    return turn == side ? taken : other;
  }
};

bool HasCounts(const Tree& tree) {
  return std::ranges::all_of(tree.splits, [&](const Tree::Split& split) {
    const auto is_part = [&](int64_t count) { return count >= 0 && count <= split.count; };
    return split.count > 0 && is_part(tree.CountOf(split.left)) &&
           is_part(tree.CountOf(split.right));
  });
}

double ExpectedValue(const Tree& tree) {
  if (tree.splits.empty()) return tree.leaves[0].value;
  double mean = 0;
  for (const Tree::Leaf& leaf : tree.leaves) {
    mean += static_cast<double>(leaf.count) / tree.splits[0].count * leaf.value;
  }
  return mean;
}

}  // namespace

struct Explainer::Workspace {
  size_t num_rows;
  std::unique_ptr<Turns[]> turns;        // By split.
  std::unique_ptr<Products[]> products;  // By node.
};

absl::StatusOr<Explainer> Explainer::Create(const Model& model) {
  for (size_t i = 0; i < model.trees.size(); ++i) {
    if (HasCounts(model.trees[i])) continue;
    return Error(absl::StatusCode::kFailedPrecondition,
                 "tree %d: contributions need a valid leaf_count and internal_count", i);
  }
  return Explainer(model);
}

Explainer::Explainer(const Model& model)
    : forest_(model.trees),
      num_features_(model.schema.feature_columns.size()),
      expected_scores_(model.outputs) {
  for (const Tree& tree : model.trees) {
    expected_scores_[plans_.size() % model.outputs] += ExpectedValue(tree);
    const int degree = plans_.emplace_back(PlanTree(tree)).degree;
    if (!rules_.contains(degree)) rules_[degree] = QuadratureForProducts(degree);
    most_splits_ = std::max(most_splits_, tree.splits.size());
  }
}

Explainer::Plan Explainer::PlanTree(const Tree& tree) {
  const int num_splits = std::ssize(tree.splits);
  Plan plan{.splits = std::vector<Split>(num_splits)};
  std::map<int, int> latest_edges;  // By feature, on the path.
  // Depth first, without recursion, for a tree may be as deep as it has leaves.
  std::vector<std::pair<int, int>> path;  // Splits, and the side that each takes next.
  if (num_splits > 0) path.emplace_back(0, kLeft);
  while (!path.empty()) {
    const int index = path.back().first;
    const int side = path.back().second++;
    const Tree::Split& source = tree.splits[index];
    Split& split = plan.splits[index];
    if (side > kRight) {
      latest_edges[split.feature] = split.earlier_edge;
      if (split.earlier_edge < 0) latest_edges.erase(split.feature);
      path.pop_back();
      continue;
    }
    if (side == kLeft && latest_edges.contains(source.feature)) {
      split.earlier_edge = latest_edges[source.feature];
      const Split& earlier = plan.splits[split.earlier_edge / 2];
      split.earlier_share = earlier.earlier_share * earlier.shares[split.earlier_edge % 2];
    }
    latest_edges[source.feature] = 2 * index + side;
    plan.degree = std::max<int>(plan.degree, latest_edges.size() - 1);

    const int child = side == kLeft ? source.left : source.right;
    split.feature = source.feature;
    split.children[side] = child >= 0 ? child : num_splits + ~child;
    split.shares[side] = static_cast<double>(tree.CountOf(child)) / source.count;
    split.scales[side] = child >= 0 ? 1 : tree.leaves[~child].value;
    if (child >= 0) path.emplace_back(child, kLeft);
  }
  return plan;
}

MUSTER_VECTORIZED void Explainer::FindTurns(size_t tree, const double* values, size_t stride,
                                            Workspace& space) const {
  const std::vector<Split>& splits = plans_[tree].splits;
  const size_t num_rows = space.num_rows;
  for (size_t i = 0; i < splits.size(); ++i) {
    const int position = forest_.roots()[tree] + i;
    std::array<int, kTileRows> next;
    next.fill(position);
    forest_.Advance(position, values, stride, std::span(next).first(num_rows));
    const int left = forest_.Left(position);
    Turns& turns = space.turns[i];
    for (size_t row = 0; row < num_rows; ++row) turns[row] = next[row] == left ? kLeft : kRight;

    const int edge = splits[i].earlier_edge;
    if (edge < 0) continue;
    const Turns& earlier = space.turns[edge / 2];
#pragma omp simd
    for (size_t row = 0; row < num_rows; ++row) {
      turns[row] = earlier[row] == edge % 2 ? turns[row] : kAstray;
    }
  }
}

// An edge replaces its feature's earlier factor, which is 1 if there is none, with its own.
MUSTER_VECTORIZED void Explainer::MultiplyDown(const Plan& plan, double t, Workspace& space) {
  const size_t num_rows = space.num_rows;
  space.products[0].fill(1);
  for (size_t i = 0; i < plan.splits.size(); ++i) {
    const Split& split = plan.splits[i];
    const double undo_earlier = 1 / (split.earlier_share * (1 - t) + t);
    const auto ratios = [&](Turn side) {
      const double missed = split.earlier_share * split.shares[side] * (1 - t);
      const double scale = split.scales[side];
      return ByTurn{(missed + t) * undo_earlier * scale, missed * undo_earlier * scale,
                    split.shares[side] * scale};
    };
    const ByTurn left_ratios = ratios(kLeft);
    const ByTurn right_ratios = ratios(kRight);
    const Turns& turns = space.turns[i];
    const Products& parent = space.products[i];
    Products& left = space.products[split.children[kLeft]];
    Products& right = space.products[split.children[kRight]];
#pragma omp simd
    for (size_t row = 0; row < num_rows; ++row) {
      left[row] = parent[row] * left_ratios.For(turns[row], kLeft);
      right[row] = parent[row] * right_ratios.For(turns[row], kRight);
    }
  }
}

// An edge credits its feature for all the leaves below it as if it were their last split on that
// feature, and takes back what the earlier edge credited for them.
MUSTER_VECTORIZED void Explainer::SumUp(const Plan& plan, QuadraturePoint point, Workspace& space,
                                        double* contributions, size_t stride) {
  const size_t num_rows = space.num_rows;
  const auto credit_if_taken = [&](double share) {
    return point.weight * (1 - share) / (share * (1 - point.t) + point.t);
  };
  const double credit_if_missed = -point.weight / (1 - point.t);
  for (size_t i = plan.splits.size(); i-- > 0;) {
    const Split& split = plan.splits[i];
    const double earlier = credit_if_taken(split.earlier_share);
    const auto credits = [&](Turn side) {
      return ByTurn{credit_if_taken(split.earlier_share * split.shares[side]) - earlier,
                    credit_if_missed - earlier, 0};
    };
    const ByTurn left_credits = credits(kLeft);
    const ByTurn right_credits = credits(kRight);
    const Turns& turns = space.turns[i];
    Products& parent = space.products[i];
    const Products& left = space.products[split.children[kLeft]];
    const Products& right = space.products[split.children[kRight]];
    double* sums = contributions + split.feature * stride;
#pragma omp simd
    for (size_t row = 0; row < num_rows; ++row) {
      sums[row] += left[row] * left_credits.For(turns[row], kLeft) +
                   right[row] * right_credits.For(turns[row], kRight);
      parent[row] = left[row] + right[row];
    }
  }
}

void Explainer::Explain(const double* values, size_t stride,
                        std::span<double> contributions) const {
  const size_t total_rows = contributions.size() / width();
  const size_t output_size = (num_features_ + 1) * total_rows;
  std::ranges::fill(contributions, 0);
  for (size_t output = 0; output < expected_scores_.size(); ++output) {
    std::ranges::fill(contributions.subspan(output * output_size, output_size).last(total_rows),
                      expected_scores_[output]);
  }
  Workspace space{.turns = std::make_unique_for_overwrite<Turns[]>(most_splits_),
                  .products = std::make_unique_for_overwrite<Products[]>(2 * most_splits_ + 1)};
  for (size_t first_row = 0; first_row < total_rows; first_row += kTileRows) {
    space.num_rows = std::min(kTileRows, total_rows - first_row);
    for (size_t tree = 0; tree < plans_.size(); ++tree) {
      double* sums = &contributions[tree % expected_scores_.size() * output_size + first_row];
      FindTurns(tree, values + first_row, stride, space);
      for (const QuadraturePoint& point : rules_.at(plans_[tree].degree)) {
        MultiplyDown(plans_[tree], point.t, space);
        SumUp(plans_[tree], point, space, sums, total_rows);
      }
    }
  }
}

}  // namespace muster
