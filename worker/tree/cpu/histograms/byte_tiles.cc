#include "worker/tree/cpu/histograms/byte_tiles.h"

#include <algorithm>
#include <bit>

#include "worker/tree/parallel.h"

namespace muster {
namespace {

// The feature with the most bins takes in those with the fewest, while they fit.
std::vector<ByteTiles::Column> ShareColumns(std::span<const int> held,
                                            std::span<const FeatureBins> bins) {
  std::vector<ByteTiles::Member> members;
  for (const int f : held) {
    if (bins[f].storage == Storage::kBytes) members.push_back({f, bins[f].num_bins(), 1});
  }
  std::ranges::stable_sort(members, std::ranges::greater(), &ByteTiles::Member::num_bins);
  std::vector<ByteTiles::Column> columns;
  for (size_t most = 0; most < members.size(); ++most) {
    ByteTiles::Column& column = columns.emplace_back(1, members[most]);
    for (int unit = column[0].num_bins;
         most + 1 < members.size() && unit * members.back().num_bins <= kByteBins;
         members.pop_back()) {
      column.insert(column.begin(), {members.back().feature, members.back().num_bins, unit});
      unit *= members.back().num_bins;
    }
  }
  // In the order of the histograms, which are then written front to back.
  std::ranges::sort(columns, {}, [](const auto& column) { return column.back().feature; });
  return columns;
}

}  // namespace

ByteTiles::ByteTiles(std::span<const int> held, std::span<const FeatureBins> bins, int64_t rows,
                     int max_width)
    : columns_(ShareColumns(held, bins)) {
  const int64_t columns = std::ssize(columns_);
  const int64_t count = (columns + max_width - 1) / max_width;
  for (int64_t i = 0; i < count; ++i) {
    const auto first = static_cast<int>(i * columns / count);
    const auto width = static_cast<int>((i + 1) * columns / count) - first;
    const auto stride = static_cast<int>(std::bit_ceil<unsigned>(width));
    tiles_.push_back({first, width, stride, bytes_});
    bytes_ += (rows * stride + 63) / 64 * 64;
  }
}

void ByteTiles::Fill(const Shard& shard, uint8_t* copy) const {
  constexpr int kRows = 512;
  ParallelRanges(shard.num_rows, kRows, [&](int64_t begin, int64_t end, int /*thread*/) {
    const int64_t rows = end - begin;
    for (const Tile tile : tiles_) {
      for (int i = 0; i < tile.width; ++i) {
        uint8_t bytes[kRows] = {};
        for (const Member member : columns_[tile.first + i]) {
          const uint8_t* bins = &shard.columns[member.feature].bytes[begin];
#pragma omp simd
          for (int64_t row = 0; row < rows; ++row) bytes[row] += bins[row] * member.unit;
        }
        uint8_t* out = copy + tile.offset + begin * tile.stride + i;
        for (int64_t row = 0; row < rows; ++row) out[row * tile.stride] = bytes[row];
      }
    }
  });
}

std::vector<ByteTiles::Strip> ByteTiles::Strips(const uint8_t* copy, int max_width) const {
  std::vector<Strip> strips;
  for (const Tile& tile : tiles_) {
    for (int i = 0; i < tile.width; i += max_width) {
      strips.push_back({copy + tile.offset + i, static_cast<size_t>(tile.stride),
                        static_cast<size_t>(tile.first + i), std::min(max_width, tile.width - i)});
    }
  }
  return strips;
}

}  // namespace muster
