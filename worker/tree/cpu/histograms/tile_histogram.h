#pragma once

#include <cstdint>
#include <span>

#include "worker/data/dataset.h"
#include "worker/tree/cpu/histograms/byte_tiles.h"
#include "worker/tree/cpu/histograms/root_bins.h"
#include "worker/tree/cpu/rows/gradients.h"
#include "worker/tree/fixed_point.h"

namespace muster {

inline constexpr int kMaxTileWidth = 32;

// The rows that a histogram is built from.
struct TileRows {
  const uint8_t* bins;
  int width;               // How many columns are wanted.
  const uint8_t* columns;  // Their places in a row, or null if they are its first.
  int stride;
  RowValues values;
};

// One thread's histograms for the columns of one tile.
class alignas(64) TileHistogram {
 public:
  // Add reads this many row numbers past the last, to fetch their data early.
  static constexpr int kLookahead = 40;
  // Not a multiple of the cache's way size, or features with few bins would all share one set.
  static constexpr int kFeatureStride = kByteBins + 8;

  // Returns how many of the rows it added. It stops early when one more might overflow a packed
  // bin, and has room again once drained.
  size_t Add(const TileRows& tile, std::span<const uint32_t> rows);
  // In place of adding all rows to an empty column.
  void Load(int column, const RootBins& root, int root_column);

  // Writes a member's running totals over its bins to `out`, or adds them there, and takes it out
  // of its column. `out` is empty for one that is not wanted. All members of all columns are
  // drained together and in order, with no Add between them.
  template <typename Out>
  void Drain(int column, ByteTiles::Member member, bool add, std::span<Out> out);

 private:
  PackedSum packed_[kMaxTileWidth * kFeatureStride] = {};
  GradientSum wide_[kMaxTileWidth * kFeatureStride] = {};
  bool holds_packed_ = false;
  int64_t packed_magnitude_ = 0;  // Of the rows added since the last drain.
};

}  // namespace muster
