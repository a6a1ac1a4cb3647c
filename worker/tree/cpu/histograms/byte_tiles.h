// Histograms are built from a row-major copy of the bins, a tile of columns at a time: one read
// gets a row's bins, and the histograms that they update stay in cache.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"

namespace muster {

// The features that are stored as bytes. Those with few bins share a column, so that one addition
// serves them all.
class ByteTiles {
 public:
  // A column's byte is the sum of its members' bins, each times its unit. Units fall, to 1.
  struct Member {
    int feature;
    int num_bins;
    int unit;
  };
  using Column = std::vector<Member>;

  struct Tile {
    int first;      // Its columns are columns() from this one on.
    int width;      // How many.
    int stride;     // Bytes from row to row: a power of two, so that no row straddles a cache line.
    size_t offset;  // Of its first row in the copy.
  };

  // A few neighbouring columns of a tile, in a filled copy.
  struct Strip {
    const uint8_t* bins;
    size_t stride;
    size_t first;  // Column.
    int width;
  };

  // Tiles of about equal width, up to `max_width`.
  ByteTiles(std::span<const int> held, std::span<const FeatureBins> bins, int64_t rows,
            int max_width);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Tile>& tiles() const { return tiles_; }
  size_t bytes() const { return bytes_; }

  // Writes the copy, of bytes() in all. Padding is left as it is.
  void Fill(const Shard& shard, uint8_t* copy) const;
  std::vector<Strip> Strips(const uint8_t* copy, int max_width) const;

 private:
  std::vector<Column> columns_;
  std::vector<Tile> tiles_;
  size_t bytes_ = 0;
};

}  // namespace muster
