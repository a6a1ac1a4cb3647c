#include "worker/tree/grow/histogram_pool.h"

namespace muster {

HistogramPool::HistogramPool(GradientSum* memory, int blocks, size_t block_size) {
  for (int i = blocks - 1; i >= 0; --i) free_.push_back(memory + i * block_size);
}

GradientSum* HistogramPool::Acquire() {
  if (free_.empty()) KeepAtMost(kept_count_ - 1);
  GradientSum* block = free_.back();
  free_.pop_back();
  return block;
}

void HistogramPool::Keep(int node, double gain, GradientSum* block) {
  if (node >= std::ssize(kept_)) kept_.resize(node + 1);
  kept_[node] = block;
  ++kept_count_;
  by_gain_.emplace(gain, node);
}

GradientSum* HistogramPool::Take(int node) {
  if (kept_[node] != nullptr) --kept_count_;
  return std::exchange(kept_[node], nullptr);
}

void HistogramPool::KeepAtMost(int count) {
  for (; kept_count_ > count; by_gain_.pop()) {
    if (GradientSum* evicted = Take(by_gain_.top().second)) Release(evicted);
  }
}

void HistogramPool::Clear() {
  KeepAtMost(0);
  kept_.clear();
  by_gain_ = {};
}

}  // namespace muster
