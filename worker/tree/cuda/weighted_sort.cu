// Apart from the kernels, because CUB's sort is slow to compile.
#include <algorithm>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "worker/tree/cuda/weighted_sort.h"

namespace muster {

cudaError_t RunWeightedSort(WeightedSort& sort, cudaStream_t stream) {
  size_t to_sort = sort.scratch_bytes;
  size_t to_sum = sort.scratch_bytes;
  cudaError_t error = cub::DeviceRadixSort::SortPairs(
      sort.scratch, to_sort, sort.keys, sort.sorted_keys, sort.weights, sort.running_weights,
      sort.count, 0, 64, stream);
  if (error == cudaSuccess) {
    error = cub::DeviceScan::InclusiveSum(sort.scratch, to_sum, sort.running_weights,
                                          sort.running_weights, sort.count, stream);
  }
  sort.scratch_bytes = std::max(to_sort, to_sum);
  return error;
}

}  // namespace muster
