#include "worker/tree/cpu/histograms/histogram_builder.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "common/status.h"
#include "worker/simd/prefetch.h"
#include "worker/simd/vectorize.h"
#include "worker/tree/host_block.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

// Below this, draining a second thread's histogram costs more than its help saves.
constexpr int64_t kMinTaskRows = 4096;

MUSTER_VECTORIZED void NumberRows(std::span<const uint16_t> rows, uint32_t first, uint32_t* out) {
  for (const uint16_t row : rows) *out++ = first + row;
}

}  // namespace

HistogramBuilder::HistogramBuilder(const KernelInputs& inputs)
    : layout_(inputs.layout),
      byte_tiles_(layout_.held(), inputs.features, inputs.rows.num_rows, kMaxTileWidth),
      list_tiles_(MakeListTiles(layout_.held(), inputs.features, inputs.rows, {.fill = true})),
      scratch_(ThreadCount()) {}

absl::StatusOr<std::unique_ptr<HistogramBuilder>> HistogramBuilder::Create(
    const KernelInputs& inputs) {
  std::unique_ptr<HistogramBuilder> builder(new HistogramBuilder(inputs));
  MUSTER_ASSIGN_OR_RETURN(builder->bins_, LargeBuffer::Allocate(builder->byte_tiles_.bytes()));
  builder->byte_tiles_.Fill(inputs.rows, builder->bins_.as<uint8_t>());
  return builder;
}

void HistogramBuilder::ChooseFeatures() {
  if (std::exchange(layout_version_, layout_.version()) == layout_.version()) return;
  tiles_.clear();
  // Returns whether the feature is chosen.
  const auto offer = [&](int feature, ChosenTile& tile) {
    const FeatureSlot& slot = layout_.slots()[feature];
    if (slot.num_bins > 0) tile.slots.push_back(slot);
    return slot.num_bins > 0;
  };
  for (const ListTile& tile : list_tiles_) {
    ChosenTile& chosen = tiles_.emplace_back(ChosenTile{.list = &tile});
    for (const ListTile::Feature& listed : tile.features) offer(listed.feature, chosen);
  }
  for (const ByteTiles::Tile& tile : byte_tiles_.tiles()) {
    ChosenTile& chosen = tiles_.emplace_back(ChosenTile{.bytes = &tile});
    for (int i = 0; i < tile.width; ++i) {
      bool wanted = false;
      for (const ByteTiles::Member member : byte_tiles_.columns()[tile.first + i]) {
        wanted |= offer(member.feature, chosen);
      }
      if (wanted) chosen.columns.push_back(i);
    }
  }
  std::erase_if(tiles_, [](const ChosenTile& tile) { return tile.slots.empty(); });
}

void HistogramBuilder::CountRows(const Round& round, int64_t packed_rows) const {
  for (const BuildJob& job : round.jobs) {
    const int64_t rows = round.partition.CountRows(job.node);
    for (int owner = 0; owner < layout_.owners(); ++owner) {
      StartBlock(job.blocks + owner * round.owner_stride, rows, rows <= packed_rows);
    }
  }
}

void HistogramBuilder::Build(const Round& round, Done done) {
  written_.assign(round.jobs.size() * layout_.slots().size(), 0);
  const std::vector<Task> tasks = PlanTasks(round);
  // By job, then tile: the tasks that are not yet drained.
  std::vector<std::atomic<int>> unfinished(round.jobs.size() * tiles_.size());
  const auto unfinished_of = [&](Target target) -> std::atomic<int>& {
    return unfinished[target.job * tiles_.size() + target.tile];
  };
  for (const Task& task : tasks) ++unfinished_of(task.target);
  std::atomic<size_t> next = 0;
  ParallelFor(std::min(std::ssize(tasks), std::ssize(scratch_)), [&](int64_t thread, int) {
    // A thread drains only when it moves on to another target, so small tasks cost little.
    for (size_t i = next++; i < tasks.size();) {
      const Target target = tasks[i].target;
      int taken = 0;
      for (; i < tasks.size() && tasks[i].target == target; ++taken) {
        AddRows(round, tasks[i], scratch_[thread]);
        i = target.shared ? next++ : tasks.size();
      }
      Drain(round, target, scratch_[thread]);
      if (unfinished_of(target).fetch_sub(taken) == taken) {
        done(target.job, tiles_[target.tile].slots, thread);
      }
      if (!target.shared) i = next++;
    }
  });
}

std::vector<HistogramBuilder::Task> HistogramBuilder::PlanTasks(const Round& round) const {
  const RowPartition& partition = round.partition;
  const auto rows_of = [&](int job) { return RowsOfBlock(round.jobs[job].blocks); };
  // Largest first, so that the threads finish together.
  std::vector<int> jobs(round.jobs.size());
  std::iota(jobs.begin(), jobs.end(), 0);
  std::ranges::sort(jobs, std::ranges::greater(), rows_of);

  const auto tiles = static_cast<int>(tiles_.size());
  int64_t work_left = 0;
  for (const int job : jobs) work_left += rows_of(job) * tiles;
  std::vector<Task> tasks;
  for (const int job : jobs) {
    for (int tile = 0; tile < tiles; ++tile) {
      // A target is shared only if one thread could not finish it before the others run out of
      // work. One with no rows still gets a task, which writes its zeros.
      const int64_t rows = rows_of(job);
      const bool known = round.root.sums != nullptr && tiles_[tile].bytes != nullptr;
      const bool shared = !known && rows >= 2 * kMinTaskRows && rows * ThreadCount() > work_left;
      const int64_t pieces =
          shared ? std::min<int64_t>(partition.segments(), rows / kMinTaskRows) : 1;
      for (int64_t i = 0; i < pieces; ++i) {
        tasks.push_back({{job, tile, shared},
                         static_cast<int>(i * partition.segments() / pieces),
                         static_cast<int>((i + 1) * partition.segments() / pieces)});
      }
      work_left -= rows;
    }
  }
  return tasks;
}

TileRows HistogramBuilder::RowsOf(const Round& round, const ChosenTile& tile) const {
  const auto width = static_cast<int>(tile.columns.size());
  return {bins_.as<uint8_t>() + tile.bytes->offset, width,
          width < tile.bytes->width ? tile.columns.data() : nullptr, tile.bytes->stride,
          round.values};
}

void HistogramBuilder::AddRows(const Round& round, const Task& task, Scratch& scratch) {
  const ChosenTile& tile = tiles_[task.target.tile];
  if (round.root.sums != nullptr && tile.bytes != nullptr) {
    for (int i = 0; i < std::ssize(tile.columns); ++i) {
      scratch.histogram.Load(i, round.root, tile.bytes->first + tile.columns[i]);
    }
    return;
  }
  const int node = round.jobs[task.target.job].node;
  // Rows are batched across segments, so that fetching ahead does not stop at each one's end.
  size_t batched = 0;
  const auto add_batch = [&] {
    std::span<const uint32_t> rows(scratch.rows.data(), std::exchange(batched, 0));
    if (tile.list != nullptr) {
      return VisitSums(round.jobs[task.target.job].blocks, [&]<typename Sum>(Sum* /*sums*/) {
        std::get<ListHistogram<Sum>>(scratch.lists).Add(*tile.list, round.values, rows);
      });
    }
    while (!(rows = rows.subspan(scratch.histogram.Add(RowsOf(round, tile), rows))).empty()) {
      Drain(round, task.target, scratch);
    }
  };
  for (int segment = task.first_segment; segment < task.end_segment; ++segment) {
    if (segment + 1 < task.end_segment) Prefetch(round.partition.rows(node, segment + 1));
    const auto first = static_cast<uint32_t>(round.partition.first_row(segment));
    for (auto rows = round.partition.rows(node, segment); !rows.empty();) {
      const size_t count = std::min(rows.size(), kBatchRows - batched);
      NumberRows(rows.first(count), first, &scratch.rows[batched]);
      rows = rows.subspan(count);
      batched += count;
      if (batched == kBatchRows) add_batch();
    }
  }
  add_batch();
}

void HistogramBuilder::Drain(const Round& round, const Target& target, Scratch& scratch) {
  VisitSums(round.jobs[target.job].blocks,
            [&](auto* sums) { DrainAs(round, target, scratch, sums); });
}

template <typename Sum>
void HistogramBuilder::DrainAs(const Round& round, const Target& target, Scratch& scratch,
                               Sum* sums) {
  // Calls drain(add, bins) with a feature's place in the node's histogram.
  const auto write = [&](int feature, auto drain) {
    const FeatureSlot& slot = layout_.slots()[feature];
    const size_t entry = target.job * layout_.slots().size() + feature;
    std::unique_lock lock(locks_[entry % locks_.size()], std::defer_lock);
    if (target.shared) lock.lock();
    const size_t block = slot.owner * round.owner_stride * sizeof(GradientSum) / sizeof(Sum);
    drain(std::exchange(written_[entry], 1) != 0,
          std::span(sums + block + slot.offset, slot.num_bins));
  };
  const ChosenTile& tile = tiles_[target.tile];
  if (tile.list != nullptr) {
    auto& histogram = std::get<ListHistogram<Sum>>(scratch.lists);
    for (const ListTile::Feature& feature : tile.list->features) {
      write(feature.feature, [&](bool add, auto bins) { histogram.Read(feature, add, bins); });
    }
    return histogram.Clear(*tile.list);
  }
  for (int i = 0; i < std::ssize(tile.columns); ++i) {
    for (const ByteTiles::Member member :
         byte_tiles_.columns()[tile.bytes->first + tile.columns[i]]) {
      write(member.feature,
            [&](bool add, auto bins) { scratch.histogram.Drain(i, member, add, bins); });
    }
  }
}

}  // namespace muster
