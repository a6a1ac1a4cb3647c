#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cuda/device_rows.h"
#include "worker/tree/cuda/gpu_queue.h"
#include "worker/tree/kernels.h"

namespace muster {

// Builds histograms on a GPU, and searches them.
class DeviceHistograms {
 public:
  // The arguments outlive the object.
  DeviceHistograms(const KernelInputs& inputs, const DeviceRows& rows,
                   const Derivatives* derivatives, GpuArrays& arrays, GpuQueue& queue);

  // The most that these calls send in a round, less padding.
  static size_t RoundBytes(const KernelInputs& inputs);

  // Takes up the layout's choice of features.
  void StartTree(const FixedPointScale& scale);
  void Build(std::span<const HistogramJob> jobs, size_t owner_stride);
  void Search(std::span<const SearchJob> jobs, const LeafFormulas& formulas, SplitChoice* best);

 private:
  static constexpr int kKinds = static_cast<int>(SearchedBins::kCategories) + 1;

  void PlaceDenseTiles(const DeviceRows& rows, GpuArrays& arrays);
  void PlaceListedTiles(GpuArrays& arrays);
  template <typename Tiles>
  void AddRows(const HistogramRound& round, const Tiles& tiles);
  template <typename Kernel>
  void SearchFeatures(const SearchRound& round, std::span<const SiblingJobs> pairs);

  const KernelInputs& inputs_;
  const Derivatives* derivatives_;
  GpuQueue& queue_;
  FixedPointScale scale_;
  int64_t layout_version_ = 0;
  int kind_starts_[kKinds + 1] = {};  // In `by_kind_`.

  // In the GPU's memory.
  DenseTiles dense_{};
  ListedTiles listed_{};
  std::span<const DefaultBinsKernel::Feature> listed_features_;
  FeatureSlot* slots_;
  FeatureSlot* owned_;
  int* by_kind_;  // Indices into `owned_`, by SearchedBins.
  SplitRecord* found_;
  int64_t* running_rows_ = nullptr;
};

}  // namespace muster
