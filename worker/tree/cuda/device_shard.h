#pragma once

#include <cstdint>

#include "worker/tree/cuda/gpu_arrays.h"
#include "worker/tree/kernels.h"

namespace muster {

// What a rank keeps on its GPU about its rows, in the forms that the kernels read. If `arrays` has
// failed afterwards, none of it can be used.
struct DeviceShard {
  DeviceShard(const KernelInputs& inputs, GpuArrays& arrays);

  const DeviceColumn* columns;  // By feature.
  const ByteTiles::Tile* byte_tiles;
  uint32_t byte_tile_count;
  const int* byte_tile_features;
  const uint8_t* tiled_bins;
  const AddListedRowsKernel::Tile* list_tiles;
  uint32_t list_tile_count;

  const double* labels;
  const double* weights;  // Null for none.
};

}  // namespace muster
