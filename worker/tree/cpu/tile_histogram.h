#pragma once

#include <cstdint>
#include <span>

#include <absl/functional/function_ref.h>

#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"

namespace muster {

inline constexpr int kMaxTileWidth = 32;

// The rows that a histogram is built from.
struct TileRows {
  const uint8_t* bins;
  int width;
  int stride;
  const Derivatives* derivatives;
  FixedPointScale scale;
};

// One thread's histograms for the features of one tile. On a narrow scale a bin is one word, the
// gradient above the hessian, which halves both the additions and the cache that they need.
class alignas(64) TileHistogram {
 public:
  // Add reads this many row numbers past the last, to fetch their data early.
  static constexpr int kLookahead = 64;

  // Adds rows. Before a bin could overflow it calls `drain_all`, which must Drain every feature.
  void Add(const TileRows& tile, std::span<const uint32_t> rows,
           absl::FunctionRef<void()> drain_all);

  // Writes a feature's running totals over its bins to `out`, or adds them there, and empties it.
  // Features are drained all together, with no Add between them.
  void Drain(int feature, bool narrow, bool add, std::span<GradientSum> out);

  // Not a multiple of the cache's way size, or features with few bins would all share one set.
  static constexpr int kFeatureStride = kMaxBins + 8;

 private:
  void AddPacked(const TileRows& tile, std::span<const uint32_t> rows,
                 absl::FunctionRef<void()> drain_all);

  int64_t packed_[kMaxTileWidth * kFeatureStride] = {};
  GradientSum wide_[kMaxTileWidth * kFeatureStride] = {};
  GradientSum packed_magnitude_{};  // The sum of the magnitudes of the rows in packed_.
};

}  // namespace muster
