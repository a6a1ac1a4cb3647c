#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "worker/tree/cpu/histograms/byte_tiles.h"
#include "worker/tree/cpu/histograms/list_histogram.h"
#include "worker/tree/cpu/histograms/tile_histogram.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/cpu/rows/row_partition.h"
#include "worker/tree/kernels.h"
#include "worker/tree/list_tiles.h"

namespace muster {

// Shares the histograms of a round among the threads, by node, tile of features and run of rows.
class HistogramBuilder {
 public:
  struct Round {
    std::span<const BuildJob> jobs;
    size_t owner_stride;
    const RowPartition& partition;
    RowValues values;
    RootBins root;  // If known, the only job is the root.
  };

  using Done = absl::FunctionRef<void(int job, std::span<const FeatureSlot> slots, int thread)>;

  static absl::StatusOr<std::unique_ptr<HistogramBuilder>> Create(const KernelInputs& inputs);

  const ByteTiles& byte_tiles() const { return byte_tiles_; }
  const uint8_t* bins() const { return bins_.as<uint8_t>(); }

  // Takes up the layout's choice of features.
  void ChooseFeatures();
  // The two steps of a round. Nodes of up to `packed_rows` get packed blocks. A histogram's
  // features come to `done` a tile at a time, as soon as they are complete, and so mostly from the
  // cache of that thread.
  void CountRows(const Round& round, int64_t packed_rows) const;
  void Build(const Round& round, Done done);

 private:
  static constexpr int kBatchRows = 4096;

  // A tile that has chosen features: one of the two pointers is null.
  struct ChosenTile {
    const ByteTiles::Tile* bytes = nullptr;
    const ListTile* list = nullptr;
    std::vector<uint8_t> columns;    // Those of a tile of bytes that have a chosen feature.
    std::vector<FeatureSlot> slots;  // Of the chosen features.
  };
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
    std::tuple<ListHistogram<PackedSum>, ListHistogram<GradientSum>> lists;
    std::array<uint32_t, kBatchRows + TileHistogram::kLookahead> rows{};
  };

  explicit HistogramBuilder(const KernelInputs& inputs);

  std::vector<Task> PlanTasks(const Round& round) const;
  TileRows RowsOf(const Round& round, const ChosenTile& tile) const;
  void AddRows(const Round& round, const Task& task, Scratch& scratch);
  void Drain(const Round& round, const Target& target, Scratch& scratch);
  template <typename Sum>
  void DrainAs(const Round& round, const Target& target, Scratch& scratch, Sum* sums);

  const HistogramLayout& layout_;
  ByteTiles byte_tiles_;
  LargeBuffer bins_;
  std::vector<ListTile> list_tiles_;
  std::vector<ChosenTile> tiles_;
  int64_t layout_version_ = 0;
  std::vector<Scratch> scratch_;  // By thread.
  // By job, then feature: whether it has been written. In a shared target, entry i and its bins are
  // guarded by locks_[i % locks_.size()].
  std::vector<uint8_t> written_;
  std::array<std::mutex, 1024> locks_;
};

}  // namespace muster
