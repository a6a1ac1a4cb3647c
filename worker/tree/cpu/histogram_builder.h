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

  struct Task {
    int job;
    int tile;
    int first_segment;
    int end_segment;
    int64_t rows;
    bool alone;  // No other task has this job and tile.
  };
  struct Scratch {
    TileHistogram histogram;
    std::array<uint32_t, kBatchRows + TileHistogram::kLookahead> rows{};
  };

  HistogramBuilder(const Shard& shard, const HistogramLayout& layout);

  std::vector<Task> PlanTasks(const Round& round) const;
  void Run(const Round& round, const Task& task, Scratch& scratch);
  void Drain(const Round& round, const Task& task, const TileRows& source,
             TileHistogram& histogram);

  const HistogramLayout& layout_;
  FeatureTiles tiles_;
  LargeBuffer bins_;
  std::vector<Scratch> scratch_;  // By thread.
  // By job, then feature: whether a task has written it. Between tasks that are not alone, entry
  // i and its bins are guarded by locks_[i % locks_.size()].
  std::vector<uint8_t> written_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace muster
