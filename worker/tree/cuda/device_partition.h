#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/binned_tree.h"
#include "worker/tree/cuda/device_rows.h"
#include "worker/tree/cuda/gpu_queue.h"

namespace muster {

// Which rows are in which node of the tree being grown. The host learns how a node was divided only
// with the round's results: until then, its children are unsettled.
class DevicePartition {
 public:
  // The arguments outlive the object.
  DevicePartition(const DeviceRows& rows, int64_t first_row, GpuArrays& arrays, GpuQueue& queue);

  // Leaves only the root, with the rows whose numbers in the table are in `bag`.
  void Reset(const Draw& bag);
  void Split(std::span<const RowSplit> splits);

  // What Settle needs from the GPU.
  GpuQueue::Transfer counts() const { return {counts_, unsettled_.size() * sizeof(SideCounts)}; }
  void Settle(const SideCounts* counts);

  HistogramJob JobFor(int node, GradientSum* blocks) const;
  // These two are for settled nodes.
  RowList RowsOf(int node) const { return nodes_[node].rows; }
  RowList OutOfBag() const;

 private:
  struct Node {
    RowList rows;  // Its parent's, while unsettled.
    uint32_t begin = 0;
    int order = 0;  // Which of `orders_` holds them.
    const SideCounts* counts = nullptr;
    bool right = false;
  };

  // The rows of `parent` in the other order, which is where its children's will be.
  Node Across(const Node& parent) const;
  void Launch(std::vector<PartitionKernel::Job>& jobs, const Draw& bag);

  const DeviceRows& rows_;
  int64_t first_row_;
  GpuQueue& queue_;
  uint32_t* orders_[2];

  std::vector<Node> nodes_;
  std::vector<int> unsettled_;  // By job: the left child, or the root for a bag.
  SideCounts* counts_ = nullptr;
};

}  // namespace muster
