// Kernels that build histograms: clear, add the rows, then take running totals. See block.h.
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/cuda/block.h"
#include "worker/tree/cuda/row_kernels.h"
#include "worker/tree/feature_tiles.h"
#include "worker/tree/histogram_layout.h"

namespace muster {

// A node whose histogram is wanted. The host does not yet know how its parent's rows were divided,
// so it gives blocks for all of them, and those past the node's end do nothing.
struct HistogramJob {
  uint32_t first_block;
  uint32_t parent_rows;
  const uint32_t* parent_order;  // Where the partition wrote them.
  const SideCounts* sides;       // Null for the root, which stands as its own parent.
  bool right;
  GradientSum* blocks;

  MUSTER_HOST_DEVICE uint32_t rows() const {
    if (sides == nullptr) return parent_rows;
    return right ? sides->right : sides->left;
  }
  MUSTER_HOST_DEVICE const uint32_t* order() const {
    return right ? parent_order + sides->left : parent_order;
  }
};

// What the kernels share.
struct HistogramRound {
  JobList<HistogramJob> list;
  const FeatureSlot* built;
  int features;
  const FeatureSlot* slots;  // By feature.
  size_t owner_stride;
  GradientSum* totals;  // By job: the sum over its rows, if there is a ListTile.

  MUSTER_HOST_DEVICE GradientSum* Bins(const HistogramJob& job, const FeatureSlot& slot) const {
    return job.blocks + slot.owner * owner_stride + slot.offset;
  }
};

// Zeroes the bins and writes the row count. `parts` blocks per job and owner.
struct ClearHistogramsKernel {
  static constexpr int kThreads = 256;
  static constexpr uint32_t kBlockEntries = 8 * kThreads;
  struct Shared {};

  HistogramRound round;
  uint32_t block_size;
  uint32_t parts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t histogram = block.index() / parts;
    const HistogramJob job = round.list.jobs[histogram % round.list.count];
    GradientSum* entries = job.blocks + histogram / round.list.count * round.owner_stride;
    ForEach<kThreads>(block, block.index() % parts * kBlockEntries, kBlockEntries, block_size,
                      [&](uint32_t i) { entries[i] = RowCountEntry(i == 0 ? job.rows() : 0); });
  }
};

MUSTER_HOST_DEVICE void AtomicAdd(GradientSum& target, GradientSum value) {
  AtomicAdd(target.gradient, value.gradient);
  AtomicAdd(target.hessian, value.hessian);
}

// A block adds a run of one node's rows to one tile's histograms in shared memory, and those to the
// node's. Block b has tile b % tile_count; the jobs count their blocks in whole sets of tiles.
struct AddRowsKernel {
  static constexpr int kThreads = 512;
  static constexpr int kTileWidth = 16;

  // Shared memory has no native 64-bit atomic addition, so a sum is two words and a carry. On a
  // narrow scale the high word seldom changes.
  struct SplitWords {
    uint32_t low[kTileWidth * kByteBins];
    uint32_t high[kTileWidth * kByteBins];

    MUSTER_HOST_DEVICE void Add(int bin, int64_t value) {
      const auto low_part = static_cast<uint32_t>(value);
      const bool carry = AtomicAdd(low[bin], low_part) > ~low_part;
      const uint32_t high_part = static_cast<uint32_t>(value >> 32) + (carry ? 1 : 0);
      if (high_part != 0) AtomicAdd(high[bin], high_part);
    }
    MUSTER_HOST_DEVICE int64_t Get(int bin) const {
      return static_cast<int64_t>(uint64_t{high[bin]} << 32 | low[bin]);
    }
  };
  struct Shared {
    SplitWords gradient;
    SplitWords hessian;
  };
  // A row of a tile, read with one load.
  struct alignas(kTileWidth) RowBins {
    uint64_t first;
    uint64_t second;

    MUSTER_HOST_DEVICE int operator[](int f) const {
      return static_cast<int>((f < 8 ? first : second) >> (f % 8 * 8)) & 0xff;
    }
  };

  HistogramRound round;
  const ByteTiles::Tile* tiles;
  const int* tile_features;
  uint32_t tile_count;
  uint32_t block_rows;
  const uint8_t* tiled_bins;
  const Derivatives* derivatives;
  FixedPointScale scale;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const uint32_t run = block.index() / tile_count;
    const HistogramJob job = round.list.jobs[round.list.Find(run)];
    const uint32_t first = (run - job.first_block) * block_rows;
    const uint32_t rows = job.rows();
    if (first >= rows) return;
    const ByteTiles::Tile tile = tiles[block.index() % tile_count];
    const auto* tile_rows = reinterpret_cast<const RowBins*>(tiled_bins + tile.offset);
    const uint32_t* order = job.order();

    uint32_t chosen = 0;
    for (int f = 0; f < tile.width; ++f) {
      if (round.slots[tile_features[tile.first + f]].num_bins > 0) chosen |= 1U << f;
    }
    if (chosen == 0) return;

    block.Phase([&](int thread) {
      for (int i = thread; i < tile.width * kByteBins; i += kThreads) {
        shared.gradient.low[i] = shared.gradient.high[i] = 0;
        shared.hessian.low[i] = shared.hessian.high[i] = 0;
      }
    });
    block.Phase([&](int thread) {
      for (uint32_t i = first + thread; i < rows && i - first < block_rows; i += kThreads) {
        const uint32_t row = order[i];
        const RowBins bins = tile_rows[row];
        const GradientSum value = Quantize(derivatives[row], scale);
        // Threads start on different features, so that a common bin is not fought over.
        for (int step = 0, f = thread % tile.width; step < tile.width; ++step) {
          if ((chosen >> f & 1) != 0) {
            shared.gradient.Add(f * kByteBins + bins[f], value.gradient);
            shared.hessian.Add(f * kByteBins + bins[f], value.hessian);
          }
          f = f + 1 < tile.width ? f + 1 : 0;
        }
      }
    });
    block.Phase([&](int thread) {
      for (int i = thread; i < tile.width * kByteBins; i += kThreads) {
        const GradientSum sum{shared.gradient.Get(i), shared.hessian.Get(i)};
        if (sum.gradient == 0 && sum.hessian == 0) continue;
        const FeatureSlot& slot = round.slots[tile_features[tile.first + i / kByteBins]];
        AtomicAdd(round.Bins(job, slot)[i % kByteBins], sum);
      }
    });
  }
};

// The same for tiles of lists, whose bins are too many for shared memory.
struct AddListedRowsKernel {
  static constexpr int kThreads = 256;
  struct Shared {};
  struct Bin {
    int feature;
    int bin;
  };
  struct Tile {
    const uint32_t* row_starts;
    const uint16_t* entries;
    const Bin* bins;  // What each entry stands for.
  };

  HistogramRound round;
  const Tile* tiles;
  uint32_t tile_count;
  uint32_t block_rows;
  const Derivatives* derivatives;
  FixedPointScale scale;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t run = block.index() / tile_count;
    const int index = round.list.Find(run);
    const HistogramJob job = round.list.jobs[index];
    const uint32_t first = (run - job.first_block) * block_rows;
    const uint32_t rows = job.rows();
    if (first >= rows) return;
    const Tile tile = tiles[block.index() % tile_count];
    block.Phase([&](int thread) {
      GradientSum total{};
      for (uint32_t i = first + thread; i < rows && i - first < block_rows; i += kThreads) {
        const uint32_t row = job.order()[i];
        const GradientSum value = Quantize(derivatives[row], scale);
        total = total + value;
        for (uint32_t e = tile.row_starts[row]; e < tile.row_starts[row + 1]; ++e) {
          const Bin bin = tile.bins[tile.entries[e]];
          const FeatureSlot& slot = round.slots[bin.feature];
          if (slot.num_bins > 0) AtomicAdd(round.Bins(job, slot)[bin.bin], value);
        }
      }
      if (block.index() % tile_count == 0) AtomicAdd(round.totals[index], total);
    });
  }
};

// One block per job and feature. A listed feature's default bin gets what the others lack.
struct RunningTotalsKernel {
  static constexpr int kThreads = 256;
  struct Shared {
    GradientSum runs[2][kThreads];
  };

  HistogramRound round;
  const DeviceColumn* columns;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    const uint32_t job = block.index() / round.features;
    const FeatureSlot slot = round.built[block.index() % round.features];
    const DeviceColumn& column = columns[slot.feature];
    const int default_bin = column.storage == Storage::kBytes ? slot.num_bins : column.default_bin;
    GradientSum* bins = round.Bins(round.list.jobs[job], slot);
    RunningTotals(
        block, shared.runs, slot.num_bins, [&](int b) { return bins[b]; },
        [&](int b, GradientSum sum, GradientSum all) {
          bins[b] = b < default_bin ? sum : sum + (round.totals[job] - all);
        });
  }
};

}  // namespace muster
