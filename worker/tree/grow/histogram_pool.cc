#include "worker/tree/grow/histogram_pool.h"

namespace muster {

HistogramPool::HistogramPool(GradientSum* memory, int blocks, size_t block_size) {
  for (int i = blocks - 1; i >= 0; --i) free_.push_back(memory + i * block_size);
}

GradientSum* HistogramPool::Acquire() {
  if (free_.empty()) return Take(by_gain_.begin()->second);
  GradientSum* block = free_.back();
  free_.pop_back();
  return block;
}

void HistogramPool::Keep(int node, double gain, GradientSum* block) {
  if (node >= std::ssize(kept_)) kept_.resize(node + 1);
  kept_[node] = {block, gain};
  by_gain_.emplace(gain, node);
}

GradientSum* HistogramPool::Take(int node) {
  by_gain_.erase({kept_[node].gain, node});
  return std::exchange(kept_[node].block, nullptr);
}

void HistogramPool::Clear() {
  while (!by_gain_.empty()) Release(Take(by_gain_.begin()->second));
}

}  // namespace muster
