#include "worker/tree/cpu/histograms/list_histogram.h"

#include <cstring>

namespace muster {

template <typename Sum>
void ListHistogram<Sum>::Add(const ListTile& tile, RowValues values,
                             std::span<const uint32_t> rows) {
  if (std::ssize(bins_) < tile.bins) bins_.resize(tile.bins);
  const uint16_t* const entries = tile.entries.data();
  Sum* const bins = bins_.data();
  Sum total = total_;
  const auto add = [&](uint32_t row, size_t begin, size_t end) {
    Sum value;
    Deposit(values[row], false, value);
    total = total + value;
#pragma GCC unroll 4
    for (size_t i = begin; i < end; ++i) AddInOneStore(value, bins[entries[i]]);
  };
  if (tile.row_starts.empty()) {
    constexpr size_t kAhead = 48;
    const size_t width = tile.features.size();
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + kAhead < rows.size()) {
        __builtin_prefetch(entries + rows[i + kAhead] * width);
        values.Prefetch(rows[i + kAhead]);
      }
      add(rows[i], rows[i] * width, rows[i] * width + width);
    }
  } else {
    constexpr size_t kAhead = 8;
    const uint32_t* const starts = tile.row_starts.data();
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + 2 * kAhead < rows.size()) {
        __builtin_prefetch(starts + rows[i + 2 * kAhead]);
        values.Prefetch(rows[i + 2 * kAhead]);
        const uint32_t later = rows[i + kAhead];
        __builtin_prefetch(entries + starts[later]);
        __builtin_prefetch(entries + starts[later + 1]);
      }
      add(rows[i], starts[rows[i]], starts[rows[i] + 1]);
    }
  }
  total_ = total;
}

template <typename Sum>
void ListHistogram<Sum>::Clear(const ListTile& tile) {
  std::memset(bins_.data(), 0, tile.bins * sizeof(Sum));
  total_ = {};
}

template class ListHistogram<PackedSum>;
template class ListHistogram<GradientSum>;

}  // namespace muster
