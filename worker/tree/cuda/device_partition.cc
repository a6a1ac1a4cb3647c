#include "worker/tree/cuda/device_partition.h"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

// Under a bag it is a left child, without a sibling.
constexpr int kRoot = 0;

}  // namespace

DevicePartition::DevicePartition(const DeviceRows& rows, int64_t first_row, GpuArrays& arrays,
                                 GpuQueue& queue)
    : rows_(rows),
      first_row_(first_row),
      queue_(queue),
      orders_{arrays.New<uint32_t>(rows.count()), arrays.New<uint32_t>(rows.count())} {}

void DevicePartition::Reset(const Draw& bag) {
  const Node everything{.rows = {nullptr, rows_.count()}};
  nodes_ = {everything};
  unsettled_.clear();
  if (bag.is_everything()) return;
  nodes_ = {Across(everything)};
  unsettled_ = {kRoot};
  std::vector<PartitionKernel::Job> jobs = {{.from = everything.rows, .to = orders_[1]}};
  Launch(jobs, bag);
}

void DevicePartition::Split(std::span<const RowSplit> splits) {
  // Splits on one feature run together, while its column is in the cache.
  std::vector<const RowSplit*> by_feature;
  for (const RowSplit& split : splits) by_feature.push_back(&split);
  std::ranges::sort(by_feature, {}, &RowSplit::feature);

  std::vector<PartitionKernel::Job> jobs;
  jobs.reserve(splits.size());
  for (const RowSplit* split : by_feature) {
    const Node parent = nodes_[split->node];
    const Node child = Across(parent);
    nodes_.resize(std::max<size_t>(nodes_.size(), split->left_child + 2));
    nodes_[split->left_child] = nodes_[split->left_child + 1] = child;
    nodes_[split->left_child + 1].right = true;
    unsettled_.push_back(split->left_child);
    jobs.push_back({0, parent.rows, orders_[child.order] + child.begin,
                    rows_.column(split->feature), split->rule});
  }
  Launch(jobs, {});
}

void DevicePartition::Launch(std::vector<PartitionKernel::Job>& jobs, const Draw& bag) {
  counts_ = queue_.Send(std::vector<SideCounts>(jobs.size()));
  uint32_t blocks = 0;
  for (size_t j = 0; j < jobs.size(); ++j) {
    jobs[j].first_block = blocks;
    blocks += DivideUp(jobs[j].from.count, PartitionKernel::kBlockRows);
    const int left = unsettled_[j];
    nodes_[left].counts = counts_ + j;
    if (left != kRoot) nodes_[left + 1].counts = counts_ + j;
  }
  queue_.Launch(
      PartitionKernel{{queue_.Send(jobs), static_cast<int>(jobs.size())}, counts_, bag, first_row_},
      blocks);
}

void DevicePartition::Settle(const SideCounts* counts) {
  for (const int left : unsettled_) {
    const Node both = nodes_[left];
    const SideCounts sides = *counts++;
    nodes_[left] = {{both.rows.order, sides.left}, both.begin, both.order};
    if (left == kRoot) continue;
    nodes_[left + 1] = {
        {both.rows.order + sides.left, sides.right}, both.begin + sides.left, both.order};
  }
  unsettled_.clear();
}

HistogramJob DevicePartition::JobFor(int node, GradientSum* blocks) const {
  return {nodes_[node].rows, nodes_[node].counts, nodes_[node].right, blocks};
}

RowList DevicePartition::OutOfBag() const {
  // They follow the root's, where no split has touched them.
  const uint32_t in_bag = nodes_[kRoot].rows.count;
  return {orders_[1] + in_bag, rows_.count() - in_bag};
}

DevicePartition::Node DevicePartition::Across(const Node& parent) const {
  const int order = 1 - parent.order;
  return {{orders_[order] + parent.begin, parent.rows.count}, parent.begin, order};
}

}  // namespace muster
