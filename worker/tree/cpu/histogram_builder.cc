#include "worker/tree/cpu/histogram_builder.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/status.h"
#include "worker/tree/cpu/parallel.h"

namespace muster {
namespace {

// Below this, draining a task's histogram costs more than sharing its rows saves.
constexpr int64_t kMinTaskRows = 2048;
constexpr int64_t kTasksPerThread = 8;

}  // namespace

HistogramBuilder::HistogramBuilder(const Shard& shard, const HistogramLayout& layout)
    : layout_(layout),
      tiles_(static_cast<int>(layout.built().size()), shard.num_rows, kMaxTileWidth,
             /*min_stride=*/1),
      scratch_(ThreadCount()) {}

absl::StatusOr<std::unique_ptr<HistogramBuilder>> HistogramBuilder::Create(
    const Shard& shard, const HistogramLayout& layout) {
  std::unique_ptr<HistogramBuilder> builder(new HistogramBuilder(shard, layout));
  MUSTER_ASSIGN_OR_RETURN(builder->bins_, LargeBuffer::Allocate(builder->tiles_.bytes()));
  builder->tiles_.Fill(shard, layout.built(), builder->bins_.as<uint8_t>());
  return builder;
}

void HistogramBuilder::Build(const Round& round) {
  for (const BuildJob& job : round.jobs) {
    const GradientSum count = RowCountEntry(round.partition.CountRows(job.node));
    for (int owner = 0; owner < layout_.owners(); ++owner) {
      job.blocks[owner * round.owner_stride] = count;
    }
  }
  written_.assign(round.jobs.size() * layout_.built().size(), 0);
  const std::vector<Task> tasks = PlanTasks(round);
  ParallelFor(std::ssize(tasks),
              [&](int64_t task, int thread) { Run(round, tasks[task], scratch_[thread]); });
}

std::vector<HistogramBuilder::Task> HistogramBuilder::PlanTasks(const Round& round) const {
  const RowPartition& partition = round.partition;
  const auto tiles = static_cast<int>(tiles_.tiles().size());
  int64_t work = 0;
  for (const BuildJob& job : round.jobs) work += RowCountOf(job.blocks) * tiles;
  const int64_t task_rows = std::max(kMinTaskRows, work / (kTasksPerThread * ThreadCount()));

  std::vector<Task> tasks;
  for (int job = 0; job < std::ssize(round.jobs); ++job) {
    // A node with no rows here still gets a task, which writes its zeros.
    int end = 0;
    do {
      const int first = end;
      int64_t rows = 0;
      while (end < partition.segments() && rows < task_rows) {
        rows += std::ssize(partition.rows(round.jobs[job].node, end++));
      }
      const bool alone = first == 0 && end == partition.segments();
      for (int tile = 0; tile < tiles; ++tile)
        tasks.push_back({job, tile, first, end, rows, alone});
    } while (end < partition.segments());
  }
  // Longest first, so that the threads finish together.
  std::ranges::stable_sort(tasks, std::greater(), &Task::rows);
  return tasks;
}

void HistogramBuilder::Run(const Round& round, const Task& task, Scratch& scratch) {
  const FeatureTile& tile = tiles_.tiles()[task.tile];
  const TileRows source{bins_.as<uint8_t>() + tile.offset, tile.width, tile.stride, round.values};
  const auto drain = [&] { Drain(round, task, source, scratch.histogram); };
  // Rows are batched across segments, so that fetching ahead does not stop at each one's end.
  size_t batched = 0;
  const auto add_batch = [&] {
    std::span<const uint32_t> rows(scratch.rows.data(), std::exchange(batched, 0));
    while (!(rows = rows.subspan(scratch.histogram.Add(source, rows))).empty()) drain();
  };
  for (int segment = task.first_segment; segment < task.end_segment; ++segment) {
    const auto first = static_cast<uint32_t>(round.partition.first_row(segment));
    auto rows = round.partition.rows(round.jobs[task.job].node, segment);
    while (!rows.empty()) {
      const size_t count = std::min(rows.size(), kBatchRows - batched);
      for (size_t i = 0; i < count; ++i) scratch.rows[batched + i] = first + rows[i];
      rows = rows.subspan(count);
      batched += count;
      if (batched == kBatchRows) add_batch();
    }
  }
  add_batch();
  drain();
}

void HistogramBuilder::Drain(const Round& round, const Task& task, const TileRows& source,
                             TileHistogram& histogram) {
  const FeatureTile& tile = tiles_.tiles()[task.tile];
  for (int i = 0; i < tile.width; ++i) {
    const FeatureSlot& slot = layout_.built()[tile.first + i];
    GradientSum* bins = round.jobs[task.job].blocks + slot.owner * round.owner_stride + slot.offset;
    const size_t entry = task.job * layout_.built().size() + tile.first + i;
    std::unique_lock lock(locks_[entry % locks_.size()], std::defer_lock);
    if (!task.alone) lock.lock();
    histogram.Drain(source, i, /*add=*/std::exchange(written_[entry], 1) != 0,
                    {bins, static_cast<size_t>(slot.num_bins)});
  }
}

}  // namespace muster
