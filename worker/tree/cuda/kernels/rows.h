// The forms in which kernels read rows.
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/portable_math.h"

namespace muster {

// A BinColumn in the GPU's memory.
struct DeviceColumn {
  Storage storage;
  int default_bin;
  uint32_t entries;  // Of `rows`.
  const uint8_t* bytes;
  const uint16_t* words;
  const uint32_t* rows;

  MUSTER_HOST_DEVICE int BinOf(uint32_t row) const {
    if (storage == Storage::kBytes) return bytes[row];
    if (storage == Storage::kWords) return words[row];
    const uint32_t entry = LastWhere(entries, [&](uint32_t i) { return rows[i] <= row; });
    return entries > 0 && rows[entry] == row ? words[entry] : default_bin;
  }
};

// Some of a shard's rows.
struct RowList {
  const uint32_t* order;  // Null for rows 0 to count - 1.
  uint32_t count;

  MUSTER_HOST_DEVICE uint32_t operator[](uint32_t i) const {
    return order != nullptr ? order[i] : i;
  }
};

// Sixteen features' bins in one row, which one load reads.
struct alignas(16) RowBins {
  static constexpr int kFeatures = 16;

  uint32_t words[4];
};

}  // namespace muster
