#include "worker/tree/cpu/tile_histogram.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>

#include "worker/tree/cpu/prefetch.h"
#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

// A GradientSum that is added with one instruction.
using WideSum [[gnu::vector_size(16), gnu::may_alias]] = int64_t;

// The hot loop of training, unrolled for each width of tile.
template <typename Sum, bool kPicked, int kWidth>
size_t AddRows(const TileRows& tile, std::span<const uint32_t> rows, const Sum* values,
               Sum* histograms, int64_t& packed_magnitude) {
  const uint8_t* const bins = tile.bins;
  const size_t stride = tile.stride;
  const auto fetch = [&](uint32_t row) {
    __builtin_prefetch(bins + row * stride);
    __builtin_prefetch(values + row);
  };
  for (const uint32_t row : std::span(rows.data(), TileHistogram::kLookahead)) fetch(row);

  uint8_t columns[kWidth] = {};
  if constexpr (kPicked) std::copy_n(tile.columns, kWidth, columns);

  int64_t magnitude = packed_magnitude;
  for (const uint32_t& row : rows) {
    fetch((&row)[TileHistogram::kLookahead]);
    const Sum value = values[row];
    if constexpr (std::is_same_v<Sum, PackedSum>) {
      magnitude += std::max(2 * std::abs(Unpack(value).gradient), Unpack(value).hessian);
      if (magnitude > UINT32_MAX) return &row - rows.data();
    }
    const uint8_t* row_bins = bins + row * stride;
#pragma GCC unroll 32
    for (int f = 0; f < kWidth; ++f) {
      (histograms + f * TileHistogram::kFeatureStride)[row_bins[kPicked ? columns[f] : f]] += value;
    }
  }
  packed_magnitude = magnitude;
  return rows.size();
}

template <typename Sum>
auto AddRowsFor(const TileRows& tile) {
  static constexpr auto kLoops = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{std::array{&AddRows<Sum, false, kIndex + 1>...},
                      std::array{&AddRows<Sum, true, kIndex + 1>...}};
  }(std::make_integer_sequence<int, kMaxTileWidth>());
  return kLoops[tile.columns != nullptr ? 1 : 0][tile.width - 1];
}

MUSTER_VECTORIZED void DrainPacked(PackedSum* bins, bool add, std::span<GradientSum> out) {
  PackedSum running[kByteBins];
  PackedSum sum = 0;
  // Whole vectors: the bins past the last are zero.
  const size_t padded = (out.size() + 7) / 8 * 8;
#pragma omp simd reduction(inscan, + : sum)
  for (size_t b = 0; b < padded; ++b) {
    sum += bins[b];
#pragma omp scan inclusive(sum)
    running[b] = sum;
  }
  std::memset(bins, 0, padded * sizeof(PackedSum));
  for (size_t b = 0; b < out.size(); ++b) {
    out[b].gradient = (add ? out[b].gradient : 0) + Unpack(running[b]).gradient;
    out[b].hessian = (add ? out[b].hessian : 0) + Unpack(running[b]).hessian;
  }
}

void DrainWide(GradientSum* bins, bool add, std::span<GradientSum> out) {
  GradientSum running{};
  for (size_t b = 0; b < out.size(); ++b) {
    running = running + std::exchange(bins[b], {});
    out[b] = add ? out[b] + running : running;
  }
}

// Sums a column's bins over its later members into `own`, padded with zeros to whole vectors, and
// over this member in place.
template <typename Sum>
void TakeOut(ByteTiles::Member member, Sum* shared, Sum* own) {
  std::fill_n(own + (member.num_bins - 1) / 8 * 8, 8, Sum{});
  own[0] = std::accumulate(shared, shared + member.unit, Sum{});
  for (int bin = 1; bin < member.num_bins; ++bin) {
    Sum* __restrict run = shared + bin * member.unit;
    Sum sum{};
    for (int i = 0; i < member.unit; ++i) {
      sum = sum + run[i];
      shared[i] = shared[i] + std::exchange(run[i], {});
    }
    own[bin] = sum;
  }
  if (member.unit == 1) shared[0] = {};
}

}  // namespace

size_t TileHistogram::Add(const TileRows& tile, std::span<const uint32_t> rows) {
  if (tile.values.packed != nullptr) {
    return AddRowsFor<PackedSum>(tile)(tile, rows, tile.values.packed, packed_, packed_magnitude_);
  }
  return AddRowsFor<WideSum>(tile)(tile, rows, reinterpret_cast<const WideSum*>(tile.values.wide),
                                   reinterpret_cast<WideSum*>(wide_), packed_magnitude_);
}

void TileHistogram::Drain(RowValues values, int column, ByteTiles::Member member, bool add,
                          std::span<GradientSum> out) {
  Prefetch(out.data() + out.size(), out.size_bytes());  // The next feature.
  // Calls drain(bins) with the member's own bins, which it leaves empty.
  const auto separate = [&]<typename Sum>(Sum* columns, auto drain) {
    Sum* shared = columns + column * kFeatureStride;
    if (member.unit == 1 && !out.empty()) return drain(shared);
    Sum own[kByteBins];
    TakeOut(member, shared, own);
    drain(own);
  };
  if (values.packed != nullptr) {
    separate(packed_, [&](PackedSum* bins) { DrainPacked(bins, add, out); });
    packed_magnitude_ = 0;
  } else {
    separate(wide_, [&](GradientSum* bins) { DrainWide(bins, add, out); });
  }
}

}  // namespace muster
