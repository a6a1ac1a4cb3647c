#include "worker/tree/cpu/histograms/root_from_changes.h"

#include <algorithm>
#include <bit>
#include <span>

#include "worker/simd/vectorize.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

constexpr int kStripWidth = 16;
constexpr int64_t kTaskRows = 1 << 14;
constexpr int64_t kRunRows = 64 * kTaskRows;  // Bounds the memory for changes.

struct Change {
  GradientSum by;
  int64_t row;
};

MUSTER_VECTORIZED void FindChanges(const PackedSum* values, PackedSum* counted, int64_t begin,
                                   int64_t end, std::vector<Change>& changes) {
  for (int64_t first = begin; first < end; first += 64) {
    const int64_t count = std::min<int64_t>(64, end - first);
    uint64_t changed = 0;
    for (int64_t i = 0; i < count; ++i) {
      changed |= static_cast<uint64_t>(values[first + i] != counted[first + i]) << i;
    }
    for (; changed != 0; changed &= changed - 1) {
      const int64_t row = first + std::countr_zero(changed);
      changes.push_back({Unpack(values[row]) - Unpack(counted[row]), row});
      counted[row] = values[row];
    }
  }
}

void AddChanges(const ByteTiles::Strip strip, std::span<const Change> changes, GradientSum* sums) {
  constexpr size_t kAhead = 24;
  for (size_t i = 0; i < changes.size(); ++i) {
    __builtin_prefetch(strip.bins +
                       changes[std::min(i + kAhead, changes.size() - 1)].row * strip.stride);
    const auto [by, row] = changes[i];
    const uint8_t* bins = strip.bins + row * strip.stride;
    for (int c = 0; c < strip.width; ++c) {
      GradientSum& sum = sums[c * kByteBins + bins[c]];
      sum = sum + by;
    }
  }
}

}  // namespace

RootFromChanges::RootFromChanges(const ByteTiles& tiles, const uint8_t* bins, int64_t rows)
    : strips_(tiles.Strips(bins, kStripWidth)),
      counted_(rows),
      sums_(tiles.columns().size() * kByteBins) {}

RootBins RootFromChanges::Update(RowValues values) {
  if (values.packed == nullptr) return {};
  for (int64_t first = 0; first < std::ssize(counted_); first += kRunRows) {
    const int64_t rows = std::min(kRunRows, std::ssize(counted_) - first);
    std::vector<std::vector<Change>> changes((rows + kTaskRows - 1) / kTaskRows);
    ParallelRanges(rows, kTaskRows, [&](int64_t begin, int64_t end, int /*thread*/) {
      FindChanges(values.packed, counted_.data(), first + begin, first + end,
                  changes[begin / kTaskRows]);
    });
    ParallelFor(std::ssize(strips_), [&](int64_t i, int /*thread*/) {
      for (const std::vector<Change>& some : changes) {
        AddChanges(strips_[i], some, &sums_[strips_[i].first * kByteBins]);
      }
    });
  }
  return {sums_.data()};
}

}  // namespace muster
