#include "worker/tree/list_tiles.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "worker/tree/parallel.h"

namespace muster {
namespace {

template <typename Visit>
void ForEachEntry(const ListTile& tile, std::span<const FeatureBins> bins, const Shard& shard,
                  Visit visit) {
  for (const auto [feature, first_bin, default_bin] : tile.features) {
    const BinColumn& column = shard.columns[feature];
    const bool sparse = bins[feature].storage == Storage::kSparse;
    for (uint32_t i = 0; i < column.words.size(); ++i) {
      if (column.words[i] != default_bin) {
        visit(sparse ? column.rows[i] : i, first_bin + column.words[i]);
      }
    }
  }
}

void ListRows(ListTile& tile, std::span<const FeatureBins> bins, const Shard& shard) {
  // Each row's start moves along as the row fills, and ends up as the next row's.
  std::vector<uint32_t>& starts = tile.row_starts;
  starts.resize(shard.num_rows + 2);
  ForEachEntry(tile, bins, shard, [&](uint32_t row, int /*bin*/) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  tile.entries.resize(starts.back());
  ForEachEntry(tile, bins, shard,
               [&](uint32_t row, int bin) { tile.entries[starts[row + 1]++] = bin; });
  starts.pop_back();
}

void FillRows(ListTile& tile, const Shard& shard) {
  const size_t width = tile.features.size();
  tile.entries.resize(shard.num_rows * width);
  ParallelRanges(shard.num_rows, 512, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (size_t i = 0; i < width; ++i) {
      const ListTile::Feature listed = tile.features[i];
      const uint16_t* words = shard.columns[listed.feature].words.data();
      for (int64_t row = begin; row < end; ++row) {
        tile.entries[row * width + i] = listed.first_bin + words[row];
      }
    }
  });
}

}  // namespace

std::vector<ListTile> MakeListTiles(std::span<const int> held, std::span<const FeatureBins> bins,
                                    const Shard& shard, ListTileOptions options) {
  std::vector<ListTile> tiles;
  size_t entries = 0;
  for (const int f : held) {
    if (bins[f].storage == Storage::kBytes) continue;
    const int max_bins =
        std::cmp_less(entries, shard.num_rows) ? ListTile::kBins : options.wanted_bins;
    entries += shard.columns[f].words.size();
    if (tiles.empty() || tiles.back().bins + bins[f].num_bins() > max_bins ||
        entries > UINT32_MAX) {
      tiles.emplace_back();
      entries = shard.columns[f].words.size();
    }
    tiles.back().features.push_back({f, tiles.back().bins, bins[f].default_bin});
    tiles.back().bins += bins[f].num_bins();
  }
  ParallelFor(std::ssize(tiles), [&](int64_t i, int /*thread*/) {
    const bool dense = std::ranges::all_of(tiles[i].features, [&](ListTile::Feature listed) {
      return bins[listed.feature].storage == Storage::kWords;
    });
    if (options.fill && dense) return FillRows(tiles[i], shard);
    ListRows(tiles[i], bins, shard);
  });
  return tiles;
}

}  // namespace muster
