#include "worker/tree/feature_tiles.h"

#include <algorithm>
#include <bit>

#include "worker/tree/cpu/parallel.h"

namespace muster {

FeatureTiles::FeatureTiles(int features, int64_t rows, int max_width, int min_stride) {
  const int64_t count = (features + max_width - 1) / max_width;
  for (int64_t i = 0; i < count; ++i) {
    const auto first = static_cast<int>(i * features / count);
    const auto width = static_cast<int>((i + 1) * features / count) - first;
    const auto stride = static_cast<int>(std::bit_ceil<unsigned>(std::max(width, min_stride)));
    tiles_.push_back({first, width, stride, bytes_});
    bytes_ += (rows * stride + 63) / 64 * 64;
  }
}

void FeatureTiles::Fill(const Shard& shard, std::span<const FeatureSlot> built,
                        uint8_t* copy) const {
  ParallelRanges(shard.num_rows, 512, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (const FeatureTile tile : tiles_) {
      for (int i = 0; i < tile.width; ++i) {
        const uint8_t* column = shard.columns[built[tile.first + i].feature].bytes.data();
        uint8_t* out = copy + tile.offset + i;
        for (int64_t row = begin; row < end; ++row) out[row * tile.stride] = column[row];
      }
    }
  });
}

}  // namespace muster
