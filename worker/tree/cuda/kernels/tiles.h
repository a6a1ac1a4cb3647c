// The two forms in which AddRowsKernel reads bins. A tile is as many features as a SharedHistogram
// holds. Either form has
//   Enter(block, tile, places, shared)  whether the tile has a chosen feature; fills `shared`
//   PlaceOf(tile, cell, ...)            where a cell belongs in a histogram, or -1
//   DrainOrder(i)                       an order of the cells that is fast to drain
//   AddRows(block, tile, run, adder)    adds rows to the cells, in a phase
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/cuda/kernels/rows.h"
#include "worker/tree/cuda/kernels/shared_histogram.h"
#include "worker/tree/histogram_layout.h"

namespace muster {

// Rows `begin` to end - 1 of a list, which is not empty.
struct RowRun {
  RowList list;
  uint32_t begin;
  uint32_t end;
  const Derivatives* derivatives;  // By row.
};

// Where features' bins lie in the histograms of a round.
struct BinPlaces {
  const FeatureSlot* slots;  // By feature.
  size_t owner_stride;

  // -1 if the feature is not chosen.
  MUSTER_HOST_DEVICE int64_t FirstBinOf(int feature) const {
    const FeatureSlot& slot = slots[feature];
    return slot.num_bins > 0 ? static_cast<int64_t>(slot.owner * owner_stride + slot.offset) : -1;
  }
};

// Row-major bytes. Each of a tile's 32 features has a bank of shared memory to itself, and the
// lanes of a warp are always at 32 different features, so no atomic ever waits for another however
// the values are distributed. Up to 16 features have two banks each.
struct DenseTiles {
  static constexpr char kName[] = "histograms";
  static constexpr int kWidth = SharedHistogram::kBanks;
  static constexpr int kRowsInFlight = 2;
  static_assert(kWidth * kByteBins == SharedHistogram::kCells);
  struct Shared {
    int64_t first_bins[kWidth];
  };

  uint32_t count;
  const RowBins* bins;
  uint32_t row_length;  // 1, or 2 for each tile.
  const int* features;
  int feature_count;

  template <typename Block>
  MUSTER_HOST_DEVICE bool Enter(Block& block, int tile, const BinPlaces& places,
                                Shared& shared) const {
    ForEach(block, 0, kWidth, [&](int bank) {
      const int f = row_length == 1 ? bank % RowBins::kFeatures : tile * kWidth + bank;
      shared.first_bins[bank] = f < feature_count ? places.FirstBinOf(features[f]) : -1;
    });
    for (const int64_t first : shared.first_bins) {
      if (first >= 0) return true;
    }
    return false;
  }

  MUSTER_HOST_DEVICE static int64_t PlaceOf(int /*tile*/, int cell, const BinPlaces& /*places*/,
                                            const Shared& shared) {
    const int64_t first = shared.first_bins[cell % kWidth];
    return first < 0 ? -1 : first + cell / kWidth;
  }

  // Four bins of a feature at a time: between whole sectors there and few bank conflicts here.
  MUSTER_HOST_DEVICE static int DrainOrder(uint32_t i) {
    return (i / (4 * kWidth) * 4 + i % 4) * kWidth + i / 4 % kWidth;
  }

  template <typename Block, typename Adder>
  MUSTER_HOST_DEVICE void AddRows(Block& block, int tile, const RowRun& run,
                                  const Adder& adder) const {
    block.Phase([&](uint32_t thread) {
      // Two neighbouring lanes share a row.
      const uint32_t shift = row_length == 1 ? 0 : 1;
      const RowBins* own_bins = bins + 2 * tile + (thread & shift);
      const uint32_t step = Block::kThreads >> shift;
      for (uint32_t i = run.begin + (thread >> shift); i < run.end; i += kRowsInFlight * step) {
        uint32_t rows[kRowsInFlight];
        RowBins loaded[kRowsInFlight];
        Derivatives derivatives[kRowsInFlight];
        MUSTER_UNROLL
        for (int k = 0; k < kRowsInFlight; ++k) {
          rows[k] = run.list[i + k * step < run.end ? i + k * step : i];
        }
        MUSTER_UNROLL
        for (int k = 0; k < kRowsInFlight; ++k) {
          loaded[k] = own_bins[size_t{rows[k]} * row_length];
          derivatives[k] = run.derivatives[rows[k]];
        }
        MUSTER_UNROLL
        for (int k = 0; k < kRowsInFlight; ++k) {
          if (i + k * step < run.end)
            AddRow(thread, loaded[k], adder.ValueOf(derivatives[k]), adder);
        }
      }
    });
  }

  // At step s, a lane adds its feature s ^ turn.
  template <typename Adder>
  MUSTER_HOST_DEVICE static void AddRow(uint32_t thread, RowBins row, typename Adder::Value value,
                                        const Adder& adder) {
    const uint32_t turn = thread / 2 % RowBins::kFeatures;
    const uint32_t first_bank = thread % 2 * RowBins::kFeatures + turn;
    // Registers cannot be indexed, so the words are swapped into place.
    for (const int distance : {1, 2}) {
      const RowBins was = row;
      MUSTER_UNROLL
      for (int w = 0; w < 4; ++w) {
        row.words[w] = (turn / 4 & distance) != 0 ? was.words[w ^ distance] : was.words[w];
      }
    }
    const auto cell_at = [&](uint32_t s) {
      const uint32_t word = s < 4    ? row.words[0]
                            : s < 8  ? row.words[1]
                            : s < 12 ? row.words[2]
                                     : row.words[3];
      return ByteOf(word, (s ^ turn) % 4) * kWidth + (first_bank ^ s);
    };
    adder.template Add<RowBins::kFeatures>(cell_at, value);
  }

  MUSTER_HOST_DEVICE static uint32_t ByteOf(uint32_t word, uint32_t index) {
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x4440 | index);
#else
    return word >> (8 * index) & 0xff;
#endif
  }
};

// ListTiles. One with more bins than there are cells is several tiles here, each a window on it.
struct ListedTiles {
  static constexpr char kName[] = "listed histograms";
  struct Shared {};
  struct Bin {
    int feature;
    int bin;
  };
  struct Tile {
    const uint32_t* row_starts;
    const uint16_t* entries;
    const Bin* bins;  // What each entry stands for.
    int first_entry;  // Of the window.
  };

  uint32_t count;
  const Tile* tiles;

  template <typename Block>
  MUSTER_HOST_DEVICE static bool Enter(Block& /*block*/, int /*tile*/, const BinPlaces& /*places*/,
                                       Shared& /*shared*/) {
    return true;
  }

  MUSTER_HOST_DEVICE int64_t PlaceOf(int tile, int cell, const BinPlaces& places,
                                     const Shared& /*shared*/) const {
    const Bin bin = tiles[tile].bins[tiles[tile].first_entry + cell];
    const int64_t first = places.FirstBinOf(bin.feature);
    return first < 0 ? -1 : first + bin.bin;
  }

  MUSTER_HOST_DEVICE static int DrainOrder(int i) { return i; }

  template <typename Block, typename Adder>
  MUSTER_HOST_DEVICE void AddRows(Block& block, int tile, const RowRun& run,
                                  const Adder& adder) const {
    const Tile lists = tiles[tile];
    ForEach(block, run.begin, run.end, [&](uint32_t i) {
      const uint32_t row = run.list[i];
      const auto value = adder.ValueOf(run.derivatives[row]);
      for (uint32_t e = lists.row_starts[row], end = lists.row_starts[row + 1]; e < end; ++e) {
        const int cell = lists.entries[e] - lists.first_entry;
        if (cell < 0 || cell >= SharedHistogram::kCells) continue;
        adder.template Add<1>([cell](int /*step*/) { return cell; }, value);
      }
    });
  }
};

}  // namespace muster
