#include "worker/tree/grow/split_tree.h"

#include <algorithm>

#include "worker/tree/sampling.h"

namespace muster {

void SplitTree::SetSplit(int node, const SplitChoice& choice, double gain) {
  nodes_[node].choice = choice;
  nodes_[node].gain = gain;
  if (node == 0) candidates_.push({gain, {0, 0}});
}

int SplitTree::Expand(int node, const LeafFormulas& formulas, int monotone) {
  Node& parent = nodes_[node];
  const SplitRecord& split = parent.choice.split;
  const LeafFormulas children =
      (split.groups_categories() ? formulas.ForCategoryGroups() : formulas).Within(parent.range);
  const auto child = [&](int turn, GradientSum sum) {
    return Node{.depth = parent.depth + 1,
                .path = Hash(parent.path, turn),
                .value = children.Value(sum),
                .range = parent.range};
  };
  Node left = child(0, split.left);
  Node right = child(1, split.right);
  if (monotone != 0) {
    Node& lower = monotone > 0 ? left : right;
    Node& higher = monotone > 0 ? right : left;
    lower.range.high = higher.range.low = (left.value + right.value) / 2;
  }
  const int left_id = parent.left_child = size();
  nodes_.insert(nodes_.end(), {left, right});
  return left_id;
}

void SplitTree::OfferChildren(Step step, int number, Candidates& candidates) const {
  const int left = nodes_[step.node].left_child;
  for (const Step child : {Step{left, step.leaf}, Step{left + 1, number}}) {
    const Node& node = nodes_[child.node];
    if (node.gain > 0) candidates.push({node.gain, child});
  }
}

SplitTree::Round SplitTree::PlanRound(int max_width, int caution) {
  while (std::ssize(steps_) < max_splits_ && !candidates_.empty() &&
         nodes_[candidates_.top().step.node].expanded()) {
    steps_.push_back(candidates_.top().step);
    candidates_.pop();
    OfferChildren(steps_.back(), static_cast<int>(steps_.size()), candidates_);
  }

  // Growth goes on in thought, as if no unexpanded node had a child worth splitting.
  Round round{.last = std::ssize(steps_) + 1 == max_splits_};
  auto splits = static_cast<int>(steps_.size());
  Candidates later = candidates_;
  while (splits < max_splits_ && std::ssize(round.nodes) < max_width && !later.empty()) {
    const Step step = later.top().step;
    later.pop();
    ++splits;
    if (nodes_[step.node].expanded()) {
      OfferChildren(step, splits, later);
    } else {
      round.nodes.push_back(step.node);
    }
  }
  // The first node is certain to be in the tree. The others may yet be displaced by children not
  // seen, so a round spends only a share of the splits that are left.
  const size_t unspent = max_splits_ - splits + round.nodes.size();
  round.nodes.resize(std::min(round.nodes.size(), (unspent + caution - 1) / caution));
  return round;
}

}  // namespace muster
