#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/cuda/gpu_arrays.h"
#include "worker/tree/cuda/gpu_queue.h"

namespace muster {

// A shard on a GPU, with its scores.
class DeviceRows {
 public:
  // `weights` stand in for the shard's.
  DeviceRows(const Shard& shard, std::span<const double> weights,
             std::span<const FeatureBins> features, const Loss& loss, GpuArrays& arrays);

  // The most that AddTree sends.
  static size_t TreeBytes(int max_leaves);

  uint32_t count() const { return static_cast<uint32_t>(view_.rows); }
  const RowScores& view() const { return view_; }
  const DeviceColumn& column(int feature) const { return columns_[feature]; }
  double* ScoresOf(int output) const { return scores_ + view_.rows * output; }

  void AddTree(int output, const BinnedTree& tree, RowList rows, GpuQueue& queue) const;

 private:
  std::vector<DeviceColumn> columns_;
  const DeviceColumn* device_columns_;
  double* scores_;
  RowScores view_;
};

}  // namespace muster
