#include "worker/tree/grow/split_tree.h"

#include <algorithm>
#include <queue>

#include "worker/tree/sampling.h"

namespace muster {

void SplitTree::SetSplit(int node, const SplitChoice& choice, double gain) {
  nodes_[node].choice = choice;
  nodes_[node].gain = gain;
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

std::vector<SplitTree::Step> SplitTree::Replay() const {
  struct Candidate {
    double gain;
    Step step;
    bool operator<(const Candidate& other) const {
      return gain < other.gain || (gain == other.gain && step.leaf > other.step.leaf);
    }
  };
  std::priority_queue<Candidate> queue;
  const auto offer = [&](int node, int leaf) {
    if (nodes_[node].choice.split.found()) queue.push({nodes_[node].gain, {node, leaf}});
  };
  std::vector<Step> steps;
  offer(0, 0);
  while (!queue.empty() && std::ssize(steps) < max_splits_) {
    const Step step = steps.emplace_back(queue.top().step);
    queue.pop();
    if (const Node& node = nodes_[step.node]; node.expanded()) {
      offer(node.left_child, step.leaf);
      offer(node.left_child + 1, static_cast<int>(steps.size()));
    }
  }
  return steps;
}

SplitTree::Round SplitTree::PlanRound(int max_width, int caution) const {
  const std::vector<Step> steps = Replay();
  Round round;
  for (const Step& step : steps) {
    if (!nodes_[step.node].expanded()) round.nodes.push_back(step.node);
  }
  // The first node is certain to be in the tree. The others may yet be displaced by children not
  // seen, so a round spends only a share of the splits that are left.
  const int unspent = max_splits_ - static_cast<int>(steps.size() - round.nodes.size());
  const int width = std::min((unspent + caution - 1) / caution, max_width);
  round.last = unspent == 1 && !round.nodes.empty() && round.nodes[0] == steps.back().node &&
               std::ssize(steps) == max_splits_;
  if (std::ssize(round.nodes) > width) round.nodes.resize(width);
  return round;
}

}  // namespace muster
