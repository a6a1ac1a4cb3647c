#include "worker/tree/cpu/tile_histogram.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

constexpr size_t kBlockRows = 64;

// A GradientSum that is added with one instruction.
using WideBin [[gnu::vector_size(16), gnu::may_alias]] = int64_t;

// The hot loop of training, unrolled for each width of tile.
template <typename Bin, int kWidth>
void AddRows(const TileRows& tile, std::span<const uint32_t> rows, const Bin* values,
             Bin* histograms) {
  const uint8_t* const bins = tile.bins;
  const Derivatives* const derivatives = tile.derivatives;
  const size_t stride = tile.stride;
  for (const uint32_t& row : rows) {
    const uint32_t later = (&row)[TileHistogram::kLookahead];
    __builtin_prefetch(bins + later * stride);
    __builtin_prefetch(derivatives + later);
    const uint8_t* row_bins = bins + row * stride;
    const Bin value = *values++;
#pragma GCC unroll 32
    for (int f = 0; f < kWidth; ++f) {
      (histograms + f * TileHistogram::kFeatureStride)[row_bins[f]] += value;
    }
  }
}

template <typename Bin>
void AddRows(const TileRows& tile, std::span<const uint32_t> rows, const Bin* values,
             Bin* histograms) {
  static constexpr auto kByWidth = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&AddRows<Bin, kIndex + 1>...};
  }(std::make_integer_sequence<int, kMaxTileWidth>());
  kByWidth[tile.width - 1](tile, rows, values, histograms);
}

// Returns the sums of the magnitudes.
MUSTER_VECTORIZED GradientSum PackRows(const TileRows& tile, std::span<const uint32_t> rows,
                                       int64_t* packed) {
  Derivatives gathered[kBlockRows];
  for (size_t i = 0; i < rows.size(); ++i) gathered[i] = tile.derivatives[rows[i]];
  const FixedPointScale scale = tile.scale;
  GradientSum magnitude{};
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto gradient = QuantizeGradient<int32_t>(gathered[i].gradient, scale.gradient);
    const auto hessian = QuantizeHessian<int32_t>(gathered[i].hessian, scale.hessian);
    packed[i] = (int64_t{gradient} << 32) + hessian;
    magnitude.gradient += std::abs(gradient);
    magnitude.hessian += hessian;
  }
  return magnitude;
}

MUSTER_VECTORIZED void QuantizeRows(const TileRows& tile, std::span<const uint32_t> rows,
                                    GradientSum* values) {
  Derivatives gathered[kBlockRows];
  for (size_t i = 0; i < rows.size(); ++i) gathered[i] = tile.derivatives[rows[i]];
  const FixedPointScale scale = tile.scale;
  for (size_t i = 0; i < rows.size(); ++i) {
    const GradientSum value = Quantize({gathered[i].gradient, gathered[i].hessian}, scale);
    values[i].gradient = value.gradient;
    values[i].hessian = value.hessian;
  }
}

bool FitsPacked(GradientSum magnitude) {
  return magnitude.gradient <= INT32_MAX && magnitude.hessian <= UINT32_MAX;
}

MUSTER_VECTORIZED void DrainPacked(int64_t* packed, bool add, std::span<GradientSum> out) {
  int64_t running[kMaxBins];
  int64_t sum = 0;
#pragma omp simd reduction(inscan, + : sum)
  for (size_t b = 0; b < out.size(); ++b) {
    sum += packed[b];
#pragma omp scan inclusive(sum)
    running[b] = sum;
  }
  std::memset(packed, 0, out.size() * sizeof(int64_t));
  for (size_t b = 0; b < out.size(); ++b) {
    out[b].gradient = (add ? out[b].gradient : 0) + (running[b] >> 32);
    out[b].hessian = (add ? out[b].hessian : 0) + (running[b] & UINT32_MAX);
  }
}

}  // namespace

void TileHistogram::Add(const TileRows& tile, std::span<const uint32_t> rows,
                        absl::FunctionRef<void()> drain_all) {
  for (const uint32_t row : std::span(rows.data(), kLookahead)) {
    __builtin_prefetch(tile.derivatives + row);
    __builtin_prefetch(tile.bins + size_t{row} * tile.stride);
  }
  for (size_t begin = 0; begin < rows.size(); begin += kBlockRows) {
    const auto block = rows.subspan(begin, std::min(kBlockRows, rows.size() - begin));
    if (tile.scale.narrow) {
      AddPacked(tile, block, drain_all);
    } else {
      GradientSum values[kBlockRows];
      QuantizeRows(tile, block, values);
      AddRows(tile, block, reinterpret_cast<WideBin*>(values), reinterpret_cast<WideBin*>(wide_));
    }
  }
}

void TileHistogram::AddPacked(const TileRows& tile, std::span<const uint32_t> rows,
                              absl::FunctionRef<void()> drain_all) {
  int64_t values[kBlockRows];
  const GradientSum magnitude = PackRows(tile, rows, values);
  if (!FitsPacked(magnitude)) {
    // A single row always fits.
    AddPacked(tile, rows.first(rows.size() / 2), drain_all);
    AddPacked(tile, rows.subspan(rows.size() / 2), drain_all);
    return;
  }
  if (!FitsPacked(packed_magnitude_ + magnitude)) drain_all();
  packed_magnitude_ = packed_magnitude_ + magnitude;
  AddRows(tile, rows, values, packed_);
}

void TileHistogram::Drain(int feature, bool narrow, bool add, std::span<GradientSum> out) {
  if (narrow) {
    DrainPacked(packed_ + feature * kFeatureStride, add, out);
    packed_magnitude_ = {};
    return;
  }
  GradientSum* bins = wide_ + feature * kFeatureStride;
  GradientSum running{};
  for (size_t b = 0; b < out.size(); ++b) {
    running = running + std::exchange(bins[b], {});
    out[b] = add ? out[b] + running : running;
  }
}

}  // namespace muster
