#include "worker/tree/cpu/histograms/tile_histogram.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>
#include <utility>

#include "worker/simd/prefetch.h"
#include "worker/simd/vectorize.h"
#include "worker/tree/cpu/histograms/running_totals.h"

namespace muster {
namespace {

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
      magnitude += MagnitudeOf(value);
      if (magnitude > kMostMagnitude) return &row - rows.data();
    }
    const uint8_t* row_bins = bins + row * stride;
#pragma GCC unroll 32
    for (int f = 0; f < kWidth; ++f) {
      Sum* const column = histograms + f * TileHistogram::kFeatureStride;
      AddInOneStore(value, column[row_bins[kPicked ? columns[f] : f]]);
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

template <typename Out>
[[gnu::always_inline]] inline void DepositTotals(PackedSum* bins, bool add, std::span<Out> out) {
  PackedSum running[kByteBins];
  TakeRunningTotals(bins, {running, out.size()});
  for (size_t b = 0; b < out.size(); ++b) Deposit(running[b], add, out[b]);
}

MUSTER_VECTORIZED void DrainBins(PackedSum* bins, bool add, std::span<GradientSum> out) {
  DepositTotals(bins, add, out);
}

void DrainBins(PackedSum* bins, bool add, std::span<PackedSum> out) {
  add ? DepositTotals(bins, true, out) : TakeRunningTotals(bins, out);
}

template <typename Out>
void DrainBins(GradientSum* bins, bool add, std::span<Out> out) {
  GradientSum running{};
  for (size_t b = 0; b < out.size(); ++b) {
    running = running + std::exchange(bins[b], {});
    Deposit(running, add, out[b]);
  }
}

// Sums a column's bins over its later members into `own`, padded with zeros to whole vectors, and
// over this member in place.
template <typename Sum>
void TakeOut(ByteTiles::Member member, Sum* shared, Sum* own) {
  std::fill_n(own + (member.num_bins - 1) / kBinsAtOnce * kBinsAtOnce, kBinsAtOnce, Sum{});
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
  holds_packed_ = tile.values.packed != nullptr;
  if (holds_packed_) {
    return AddRowsFor<PackedSum>(tile)(tile, rows, tile.values.packed, packed_, packed_magnitude_);
  }
  return AddRowsFor<GradientSum>(tile)(tile, rows, tile.values.wide, wide_, packed_magnitude_);
}

void TileHistogram::Load(int column, const RootBins& root, int root_column) {
  holds_packed_ = false;
  for (int bin = 0; bin < kByteBins; ++bin) {
    wide_[column * kFeatureStride + bin] = root.at(root_column, bin);
  }
}

template <typename Out>
void TileHistogram::Drain(int column, ByteTiles::Member member, bool add, std::span<Out> out) {
  Prefetch(out.data() + out.size(), out.size_bytes());  // The next feature.
  const auto drain = [&]<typename Sum>(Sum* columns) {
    Sum* shared = columns + column * kFeatureStride;
    if (member.unit == 1 && !out.empty()) return DrainBins(shared, add, out);
    Sum own[kByteBins];
    TakeOut(member, shared, own);
    DrainBins(own, add, out);
  };
  holds_packed_ ? drain(packed_) : drain(wide_);
  packed_magnitude_ = 0;
}

template void TileHistogram::Drain(int, ByteTiles::Member, bool, std::span<PackedSum>);
template void TileHistogram::Drain(int, ByteTiles::Member, bool, std::span<GradientSum>);

}  // namespace muster
