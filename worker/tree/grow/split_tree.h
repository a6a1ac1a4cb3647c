// Best-first growth, a round of splits at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <vector>

#include "worker/tree/split/leaf_formulas.h"
#include "worker/tree/split/split.h"

namespace muster {

// Every node whose rows have been separated, which can be more than the finished tree needs. The
// tree is what one-split-at-a-time best-first growth would choose among them, so it does not
// depend on which other nodes were expanded, nor when.
class SplitTree {
 public:
  struct Node {
    int depth = 0;
    int left_child = -1;  // -1 until expanded. The right child is the next node.
    double gain = 0;      // 0 if the node cannot be split.
    uint64_t path = 0;    // A hash of the turns from the root, which no order of growth affects.
    double value = 0;     // As a leaf.
    ValueRange range;     // For its children's values.
    SplitChoice choice;

    bool expanded() const { return left_child >= 0; }
  };

  // One split of best-first growth. Its left child keeps `leaf`; the right is a new leaf.
  struct Step {
    int node;
    int leaf;
  };

  explicit SplitTree(int max_leaves) : max_splits_(max_leaves - 1), nodes_(1) {
    nodes_.reserve(4 * std::min(max_leaves, 1024));
  }

  const Node& node(int id) const { return nodes_[id]; }
  int size() const { return static_cast<int>(nodes_.size()); }

  void SetSplit(int node, const SplitChoice& choice, double gain);
  // Adds the node's two children and returns the left one. `monotone` is its feature's constraint.
  int Expand(int node, const LeafFormulas& formulas, int monotone);

  struct Round {
    std::vector<int> nodes;  // To expand next, the most urgent first. Empty if the tree is settled.
    bool last = false;       // The tree will be settled whatever their children hold.
  };
  // Expands at most 1 / caution of the splits that remain: more rounds, but fewer splits in vain.
  Round PlanRound(int max_width, int caution);

  // The splits that are certain, in order. Once the tree is settled, that is all of them.
  const std::vector<Step>& steps() const { return steps_; }

 private:
  struct Candidate {
    double gain;
    Step step;

    // The one that best-first growth splits first is the greater.
    bool operator<(const Candidate& other) const {
      return gain < other.gain || (gain == other.gain && step.leaf > other.step.leaf);
    }
  };

  using Candidates = std::priority_queue<Candidate>;

  // `step` is an expanded node's, and is split number `number`, from 1.
  void OfferChildren(Step step, int number, Candidates& candidates) const;

  int max_splits_;
  std::vector<Node> nodes_;
  std::vector<Step> steps_;
  Candidates candidates_;  // The leaves after those steps that can be split.
};

}  // namespace muster
