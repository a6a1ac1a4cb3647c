#include "worker/tree/split_tree.h"

#include <algorithm>
#include <queue>

namespace muster {

void SplitTree::SetSplit(int node, const SplitRecord& split, double gain) {
  nodes_[node].split = split;
  nodes_[node].gain = gain;
}

int SplitTree::Expand(int node) {
  const int left = size();
  nodes_[node].left_child = left;
  nodes_.resize(left + 2, Node{.depth = nodes_[node].depth + 1});
  return left;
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
    if (nodes_[node].split.found()) queue.push({nodes_[node].gain, {node, leaf}});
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
