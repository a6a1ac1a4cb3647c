#include "worker/tree/cpu/list_histogram.h"

#include <algorithm>

namespace muster {

void ListHistogram::Add(const ListTile& tile, RowValues values, std::span<const uint32_t> rows) {
  constexpr size_t kAhead = 8;
  if (std::ssize(bins_) < tile.bins) bins_.resize(tile.bins);
  const uint32_t* const starts = tile.row_starts.data();
  const uint16_t* const entries = tile.entries.data();
  GradientSum* const bins = bins_.data();
  GradientSum total = total_;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(starts + rows[i + 2 * kAhead]);
      values.Prefetch(rows[i + 2 * kAhead]);
      __builtin_prefetch(entries + starts[rows[i + kAhead]]);
    }
    const GradientSum value = values[rows[i]];
    total = total + value;
    for (const uint16_t bin : std::span(entries + starts[rows[i]], entries + starts[rows[i] + 1])) {
      bins[bin] = bins[bin] + value;
    }
  }
  total_ = total;
}

void ListHistogram::Read(const ListTile::Feature& feature, bool add,
                         std::span<GradientSum> out) const {
  if (out.empty()) return;
  // The default bin is empty here. Before it totals run from zero, and from it back from the end.
  const GradientSum* bins = &bins_[feature.first_bin];
  GradientSum running{};
  for (int b = 0; b < feature.default_bin; ++b) {
    running = running + bins[b];
    out[b] = add ? out[b] + running : running;
  }
  running = total_;
  for (auto b = static_cast<int>(out.size()) - 1; b >= feature.default_bin; --b) {
    out[b] = add ? out[b] + running : running;
    running = running - bins[b];
  }
}

void ListHistogram::Clear(const ListTile& tile) {
  std::fill_n(bins_.begin(), tile.bins, GradientSum{});
  total_ = {};
}

}  // namespace muster
