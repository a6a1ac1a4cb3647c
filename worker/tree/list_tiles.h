// A row-major copy of the features that are not stored as bytes, for building histograms.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"

namespace muster {

// Features that are sparse or have many bins. Their bins are numbered through the tile, and each
// row lists those that it is in, but for default bins: these get what is left of a node's total.
struct ListTile {
  static constexpr int kBins = 1 << 16;

  struct Feature {
    int feature;
    int first_bin;
    int default_bin;
  };

  std::vector<Feature> features;
  int bins = 0;
  // Row r lists entries[row_starts[r]] to the next row's first. Empty if the tile is full.
  std::vector<uint32_t> row_starts;
  std::vector<uint16_t> entries;
};

struct ListTileOptions {
  // A tile has no more, unless one feature does or its row starts would outnumber its entries.
  int wanted_bins = ListTile::kBins;
  // Whether a tile of dense features is full: every row lists a bin of each, default or not.
  bool fill = false;
};

std::vector<ListTile> MakeListTiles(std::span<const int> held, std::span<const FeatureBins> bins,
                                    const Shard& shard, ListTileOptions options);

}  // namespace muster
