// Kernels that build histograms, with each bin by itself: the search takes the running totals.
// See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/cuda/kernels/partition.h"
#include "worker/tree/cuda/kernels/shared_histogram.h"
#include "worker/tree/cuda/kernels/tiles.h"
#include "worker/tree/histogram_layout.h"

namespace muster {

// A node whose histogram is wanted. The host does not yet know how its parent's rows were divided.
struct HistogramJob {
  RowList parent;           // Where the partition wrote them.
  const SideCounts* sides;  // Null for a node that stands as its own parent.
  bool right;
  GradientSum* blocks;

  MUSTER_HOST_DEVICE RowList rows() const {
    if (sides == nullptr) return parent;
    return right ? RowList{parent.order + sides->left, sides->right}
                 : RowList{parent.order, sides->left};
  }
};

// What the kernels share.
struct HistogramRound {
  const HistogramJob* jobs;
  int job_count;
  BinPlaces places;
  const Derivatives* derivatives;
  FixedPointScale scale;
};

// Zeroes the bins and writes the row count. `parts` blocks per job and owner.
struct ClearHistogramsKernel {
  static constexpr char kName[] = "clear histograms";
  static constexpr int kThreads = 256;
  static constexpr uint32_t kBlockEntries = 8 * kThreads;
  struct Shared {};

  HistogramRound round;
  uint32_t block_size;
  uint32_t parts;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t histogram = block.index() / parts;
    const HistogramJob& job = round.jobs[histogram % round.job_count];
    GradientSum* entries = job.blocks + histogram / round.job_count * round.places.owner_stride;
    const uint32_t first = block.index() % parts * kBlockEntries;
    ForEach(block, first, block_size - first < kBlockEntries ? block_size : first + kBlockEntries,
            [&](uint32_t i) { entries[i] = RowCountEntry(i == 0 ? job.rows().count : 0); });
  }
};

// The jobs' rows, laid end to end, are cut into equal shares however unequal the nodes are. Block b
// adds share b / tiles.count to tile b % tiles.count, so that a share's tiles are read together.
template <typename Tiles>
struct AddRowsKernel {
  static constexpr const char* kName = Tiles::kName;
  static constexpr int kThreads = 512;
  static constexpr int kResidentBlocks = 2;
  static constexpr int kMaxJobs = kThreads;
  // Draining takes about as long as adding this many rows. Each job is charged it, and no share is
  // less.
  static constexpr uint32_t kDrainRows = 1024;
  struct Shared {
    SharedHistogram words;
    uint32_t job_ends[kMaxJobs];
    typename Tiles::Shared tile;
  };

  HistogramRound round;
  Tiles tiles;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& shared) const {
    RunningTotals<uint32_t>(
        block, round.job_count, [&](int j) { return kDrainRows + round.jobs[j].rows().count; },
        [&](int j, uint32_t end) { shared.job_ends[j] = end; });
    const uint32_t total = shared.job_ends[round.job_count - 1];
    const uint32_t even_share = DivideUp(total, block.count() / tiles.count);
    const uint64_t share = even_share > kDrainRows ? even_share : kDrainRows;
    const uint64_t begin = block.index() / tiles.count * share;
    const int tile = block.index() % tiles.count;
    if (begin >= total || !tiles.Enter(block, tile, round.places, shared.tile)) return;
    ForEach(block, 0, SharedHistogram::kCells,
            [&](int cell) { shared.words.first[cell] = shared.words.second[cell] = 0; });

    const uint32_t end = begin + share < total ? begin + share : total;
    const auto start_of = [&](int j) { return j > 0 ? shared.job_ends[j - 1] : 0; };
    for (int j = LastWhere(round.job_count, [&](int i) { return start_of(i) <= begin; });
         j < round.job_count && start_of(j) + kDrainRows < end; ++j) {
      const RowList rows = round.jobs[j].rows();
      const uint32_t first = start_of(j) + kDrainRows;
      const RowRun run{rows, begin > first ? static_cast<uint32_t>(begin - first) : 0,
                       end - first < rows.count ? end - first : rows.count, round.derivatives};
      if (run.begin < run.end) AddRun(block, shared, tile, run, round.jobs[j].blocks);
    }
  }

  template <typename Block>
  MUSTER_HOST_DEVICE void AddRun(Block& block, Shared& shared, int tile, const RowRun& run,
                                 GradientSum* histogram) const {
    const auto target = [&](int cell) {
      const int64_t place = tiles.PlaceOf(tile, cell, round.places, shared.tile);
      return place >= 0 ? histogram + place : nullptr;
    };
    const auto pass = [&](const auto& adder) {
      tiles.AddRows(block, tile, run, adder);
      block.Phase([&](int thread) {
        MUSTER_DO_NOT_UNROLL
        for (int step = thread; step < adder.kDrainSteps; step += kThreads) {
          adder.Drain(step, [](int i) { return Tiles::DrainOrder(i); });
        }
      });
    };
    if (round.scale.narrow) {
      pass(NarrowAdder<decltype(target)>{shared.words, round.scale, target});
    } else {
      MUSTER_DO_NOT_UNROLL
      for (int hessians = 0; hessians < 2; ++hessians) {
        pass(WideAdder<decltype(target)>{shared.words, round.scale, target, hessians != 0});
      }
    }
  }
};

// The sum over each job's rows. Every job has as many blocks, and `totals` start at zero.
struct SumRowsKernel {
  static constexpr char kName[] = "sum rows";
  static constexpr int kThreads = 256;
  struct Shared {};

  HistogramRound round;
  GradientSum* totals;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const int job = block.index() % round.job_count;
    const RowList rows = round.jobs[job].rows();
    const uint32_t first = block.index() / round.job_count * kThreads;
    const uint32_t step = block.count() / round.job_count * kThreads;
    if (first >= rows.count) return;
    Local<Block, GradientSum> sums;
    block.Each([&](int thread) {
      sums[thread] = {};
      for (uint32_t i = first + thread; i < rows.count; i += step) {
        sums[thread] = sums[thread] + Quantize(round.derivatives[rows[i]], round.scale);
      }
    });
    const GradientSum sum = block.Scan(sums);
    ForEach(block, 0, 1, [&](int /*thread*/) { AtomicAdd(totals[job], sum); });
  }
};

// A listed feature's default bin gets what the others lack. One block per job and listed feature.
struct DefaultBinsKernel {
  static constexpr char kName[] = "default bins";
  static constexpr int kThreads = 32;
  struct Shared {};
  using Feature = ListedTiles::Bin;  // With its default bin.

  HistogramRound round;
  const Feature* features;
  const GradientSum* totals;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const uint32_t feature_count = block.count() / round.job_count;
    const uint32_t job = block.index() / feature_count;
    const Feature listed = features[block.index() % feature_count];
    const int num_bins = round.places.slots[listed.feature].num_bins;
    if (num_bins == 0) return;
    GradientSum* bins = round.jobs[job].blocks + round.places.FirstBinOf(listed.feature);
    Local<Block, GradientSum> sums;
    block.Each([&](int thread) {
      sums[thread] = {};
      for (int b = thread; b < num_bins; b += kThreads) sums[thread] = sums[thread] + bins[b];
    });
    const GradientSum others = block.Scan(sums);
    ForEach(block, 0, 1, [&](int /*thread*/) { bins[listed.bin] = totals[job] - others; });
  }
};

}  // namespace muster
