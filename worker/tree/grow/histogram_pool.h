#pragma once

#include <cstddef>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "worker/tree/fixed_point.h"

namespace muster {

// A fixed number of histogram blocks, kept for the leaves most likely to be split. Its choices
// depend only on its calls, which are the same on every rank.
class HistogramPool {
 public:
  HistogramPool() = default;
  HistogramPool(GradientSum* memory, int blocks, size_t block_size);

  // A block to write, taken from the kept node of least gain if none is free. There must be one.
  GradientSum* Acquire();
  void Release(GradientSum* block) { free_.push_back(block); }

  // Keeps an acquired block as the histogram of `node`.
  void Keep(int node, double gain, GradientSum* block);
  // Acquires the block kept for `node`. Null if it has been evicted.
  GradientSum* Take(int node);
  // Evicts the kept nodes of least gain.
  void KeepAtMost(int count);
  // Frees every kept block.
  void Clear();

 private:
  using GainAndNode = std::pair<double, int>;

  std::vector<GradientSum*> free_;
  std::vector<GradientSum*> kept_;  // By node.
  int kept_count_ = 0;
  // Nodes whose blocks have been taken stay here until they come to the top.
  std::priority_queue<GainAndNode, std::vector<GainAndNode>, std::greater<>> by_gain_;
};

}  // namespace muster
