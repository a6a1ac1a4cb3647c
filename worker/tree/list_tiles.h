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
  std::vector<uint32_t> row_starts;  // Row r lists entries[row_starts[r]] to the next row's first.
  std::vector<uint16_t> entries;
};

// A tile has at most `wanted_bins`, unless one feature has more or its row starts would outnumber
// its entries.
std::vector<ListTile> MakeListTiles(std::span<const int> held, std::span<const FeatureBins> bins,
                                    const Shard& shard, int wanted_bins = ListTile::kBins);

}  // namespace muster
