#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/cpu/tile_histogram.h"
#include "worker/tree/feature_tiles.h"
#include "worker/tree/kernels.h"

namespace muster {

// Shares the histograms of a round among the threads, by node, tile of features and run of rows.
class HistogramBuilder {
 public:
  struct Round {
    std::span<const BuildJob> jobs;
    size_t owner_stride;
    const RowPartition& partition;
    RowValues values;
  };

  // `layout` outlives the builder.
  static absl::StatusOr<std::unique_ptr<HistogramBuilder>> Create(const Shard& shard,
                                                                  const HistogramLayout& layout);

  void Build(const Round& round);

 private:
  static constexpr int kBatchRows = 4096;

  // One node's histograms for one tile.
  struct Target {
    int job;
    int tile;
    bool shared;  // Among several tasks.

    friend bool operator==(const Target&, const Target&) = default;
  };
  struct Task {
    Target target;
    int first_segment;
    int end_segment;
  };
  struct Scratch {
    TileHistogram histogram;
    std::array<uint32_t, kBatchRows + TileHistogram::kLookahead> rows{};
  };

  HistogramBuilder(const Shard& shard, const HistogramLayout& layout);

  std::vector<Task> PlanTasks(const Round& round) const;
  TileRows RowsOf(const Round& round, const Target& target) const;
  void AddRows(const Round& round, const Task& task, Scratch& scratch);
  void Drain(const Round& round, const Target& target, TileHistogram& histogram);

  const HistogramLayout& layout_;
  FeatureTiles tiles_;
  LargeBuffer bins_;
  std::vector<Scratch> scratch_;  // By thread.
  // By job, then feature: whether it has been written. In a shared target, entry i and its bins are
  // guarded by locks_[i % locks_.size()].
  std::vector<uint8_t> written_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace muster
