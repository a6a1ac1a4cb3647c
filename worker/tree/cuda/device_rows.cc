#include "worker/tree/cuda/device_rows.h"

namespace muster {
namespace {

// One array, with that member of every column.
template <typename T>
const T* PlaceTogether(const Shard& shard, std::vector<T> BinColumn::* member, GpuArrays& arrays) {
  std::vector<GpuArrays::Piece> pieces;
  size_t count = 0;
  for (const BinColumn& column : shard.columns) {
    pieces.push_back(std::as_bytes(std::span(column.*member)));
    count += (column.*member).size();
  }
  T* array = arrays.New<T>(count);
  arrays.WritePieces(array, pieces);
  return array;
}

std::vector<DeviceColumn> PlaceColumns(const Shard& shard, std::span<const FeatureBins> features,
                                       GpuArrays& arrays) {
  const uint8_t* bytes = PlaceTogether(shard, &BinColumn::bytes, arrays);
  const uint16_t* words = PlaceTogether(shard, &BinColumn::words, arrays);
  const uint32_t* rows = PlaceTogether(shard, &BinColumn::rows, arrays);
  std::vector<DeviceColumn> columns(features.size());
  if (!arrays.status().ok()) return columns;
  for (size_t f = 0; f < shard.columns.size(); ++f) {
    const BinColumn& column = shard.columns[f];
    columns[f] = {features[f].storage,
                  features[f].default_bin,
                  static_cast<uint32_t>(column.rows.size()),
                  bytes,
                  words,
                  rows};
    bytes += column.bytes.size();
    words += column.words.size();
    rows += column.rows.size();
  }
  return columns;
}

}  // namespace

DeviceRows::DeviceRows(const Shard& shard, std::span<const double> weights,
                       std::span<const FeatureBins> features, const Loss& loss, GpuArrays& arrays)
    : columns_(PlaceColumns(shard, features, arrays)),
      device_columns_(arrays.Place(columns_)),
      scores_(arrays.NewZeros<double>(shard.num_rows * loss.outputs)),
      view_{loss, static_cast<size_t>(shard.num_rows), scores_, arrays.Place(shard.labels),
            arrays.Place(weights)} {
  arrays.Write(scores_, shard.initial_scores);
}

size_t DeviceRows::TreeBytes(int max_leaves) {
  return (max_leaves + 1) * (sizeof(RowSplit) + 2 * sizeof(WalkTreeKernel::Node));
}

void DeviceRows::AddTree(int output, const BinnedTree& tree, RowList rows, GpuQueue& queue) const {
  std::vector<WalkTreeKernel::Node> nodes(2 * tree.splits.size() + 1);
  for (int i = 0; i < std::ssize(tree.splits); ++i) nodes[tree.splits[i].node] = {i, 0};
  for (const LeafPart& leaf : tree.leaves) nodes[leaf.node] = {-1, leaf.value};
  queue.StartBatch();
  queue.LaunchFor(WalkTreeKernel{queue.Send(tree.splits), queue.Send(nodes), device_columns_, rows,
                                 ScoresOf(output)},
                  rows.count);
  queue.Flush();
}

}  // namespace muster
