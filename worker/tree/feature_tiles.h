// Histograms are built from row-major copies of the bins, a tile of features at a time: one read
// gets a row's bins, and the histograms that they update stay in cache or in shared memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"

namespace muster {

// The features that are stored as bytes.
class ByteTiles {
 public:
  struct Tile {
    int first;      // Its features are features() from this one on.
    int width;      // How many.
    int stride;     // Bytes from row to row: a power of two, so that no row straddles a cache line.
    size_t offset;  // Of its first row in the copy.
  };

  // Tiles of about equal width, up to `max_width`.
  ByteTiles(std::span<const int> held, std::span<const FeatureBins> bins, int64_t rows,
            int max_width);

  const std::vector<int>& features() const { return features_; }
  const std::vector<Tile>& tiles() const { return tiles_; }
  size_t bytes() const { return bytes_; }

  // Writes the copy, of bytes() in all. Padding is left as it is.
  void Fill(const Shard& shard, uint8_t* copy) const;

 private:
  std::vector<int> features_;
  std::vector<Tile> tiles_;
  size_t bytes_ = 0;
};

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
