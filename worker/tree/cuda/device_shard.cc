#include "worker/tree/cuda/device_shard.h"

#include <vector>

#include "worker/tree/feature_tiles.h"

namespace muster {
namespace {

const DeviceColumn* PlaceColumns(const KernelInputs& inputs, GpuArrays& arrays) {
  // Sparse columns can be very many and very short, so they travel together.
  size_t byte_count = 0;
  std::vector<uint16_t> all_words;
  std::vector<uint32_t> all_rows;
  for (const BinColumn& column : inputs.rows.columns) {
    byte_count += column.bytes.size();
    all_words.insert(all_words.end(), column.words.begin(), column.words.end());
    all_rows.insert(all_rows.end(), column.rows.begin(), column.rows.end());
  }
  auto* bytes = arrays.New<uint8_t>(byte_count);
  const uint16_t* words = arrays.Place(all_words);
  const uint32_t* rows = arrays.Place(all_rows);
  if (!arrays.status().ok()) return nullptr;

  std::vector<DeviceColumn> columns;
  for (const BinColumn& column : inputs.rows.columns) {
    const FeatureBins& bins = inputs.features[columns.size()];
    columns.push_back({bins.storage, bins.default_bin, static_cast<uint32_t>(column.rows.size()),
                       bytes, words, rows});
    bytes = arrays.Write(bytes, column.bytes);
    words += column.words.size();
    rows += column.rows.size();
  }
  return arrays.Place(columns);
}

AddListedRowsKernel::Tile PlaceTile(const ListTile& tile, const KernelInputs& inputs,
                                    GpuArrays& arrays) {
  std::vector<AddListedRowsKernel::Bin> bins;
  for (const ListTile::Feature& listed : tile.features) {
    for (int bin = 0; bin < inputs.features[listed.feature].num_bins(); ++bin) {
      bins.push_back({listed.feature, bin});
    }
  }
  return {arrays.Place(tile.row_starts), arrays.Place(tile.entries), arrays.Place(bins)};
}

}  // namespace

DeviceShard::DeviceShard(const KernelInputs& inputs, GpuArrays& arrays)
    : columns(PlaceColumns(inputs, arrays)),
      labels(arrays.Place(inputs.rows.labels)),
      weights(inputs.weights.empty() ? nullptr : arrays.Place(inputs.weights)) {
  const ByteTiles tiles(inputs.layout.held(), inputs.features, inputs.rows.num_rows,
                        AddRowsKernel::kTileWidth, AddRowsKernel::kTileWidth);
  std::vector<uint8_t> tiled(tiles.bytes());
  tiles.Fill(inputs.rows, tiled.data());
  byte_tiles = arrays.Place(tiles.tiles());
  byte_tile_count = tiles.tiles().size();
  byte_tile_features = arrays.Place(tiles.features());
  tiled_bins = arrays.Place(tiled);

  std::vector<AddListedRowsKernel::Tile> lists;
  for (const ListTile& tile : MakeListTiles(inputs.layout.held(), inputs.features, inputs.rows)) {
    lists.push_back(PlaceTile(tile, inputs, arrays));
  }
  list_tiles = arrays.Place(lists);
  list_tile_count = lists.size();
}

}  // namespace muster
