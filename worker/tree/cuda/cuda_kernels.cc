#include "worker/tree/cuda/cuda_kernels.h"

#include <algorithm>
#include <vector>

#include "common/status.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/feature_tiles.h"

namespace muster {
namespace {

// AddRowsKernel: enough blocks to fill a large GPU, each with enough rows to pay for its clearing
// and flushing.
constexpr uint64_t kHistogramBlocks = 1024;
constexpr uint64_t kMinHistogramBlockRows = 4096;

uint32_t Blocks(uint64_t items, uint64_t per_block) { return (items + per_block - 1) / per_block; }

class CudaKernels final : public Kernels {
 public:
  CudaKernels(const KernelInputs& inputs, Gpu& gpu)
      : inputs_(inputs), gpu_(gpu), rows_(static_cast<uint32_t>(inputs.rows.num_rows)) {}

  absl::Status Initialize() {
    const Shard& shard = inputs_.rows;
    const HistogramLayout& layout = inputs_.layout;
    const FeatureTiles tiles(static_cast<int>(layout.built().size()), rows_,
                             AddRowsKernel::kTileWidth, AddRowsKernel::kTileWidth);
    std::vector<uint8_t> tiled(tiles.bytes());
    tiles.Fill(shard, layout.built(), tiled.data());
    tile_count_ = tiles.tiles().size();

    tiled_bins_ = Place<uint8_t>(tiled);
    tiles_ = Place<FeatureTile>(tiles.tiles());
    for (const BinColumn& column : shard.columns) columns_.push_back(Place<uint8_t>(column.bytes));
    labels_ = Place<double>(shard.labels);
    if (!shard.weights.empty()) weights_ = Place<double>(shard.weights);
    scores_ = Place<double>(std::vector(rows_, inputs_.starting_score));
    built_ = Place(layout.built());
    owned_ = Place(layout.owned());
    derivatives_ = NewArray<Derivatives>(rows_);
    for (uint32_t*& order : order_) order = NewArray<uint32_t>(rows_);

    // Everything that the rounds need, so that they allocate nothing: freeing waits for the stream,
    // which can be stuck in a collective.
    sides_ = NewArray<SideCounts>(kMaxRoundWidth);
    found_ = NewArray<SplitRecord>(2 * kMaxRoundWidth * layout.owned().size());
    jobs_ = NewArray<std::byte>(kJobBytes);
    MUSTER_ASSIGN_OR_RETURN(host_sides_, gpu_.AllocatePinned(kMaxRoundWidth * sizeof(SideCounts)));
    return status();
  }

  Stream stream() override { return gpu_.stream(); }

  absl::Status status() override {
    status_.Update(gpu_.status());
    return status_;
  }

  absl::StatusOr<void*> Allocate(size_t bytes) override {
    MUSTER_ASSIGN_OR_RETURN(Gpu::Buffer buffer, gpu_.Allocate(bytes));
    return buffers_.emplace_back(std::move(buffer)).get();
  }

  absl::Status ReserveDownload(size_t bytes) override {
    MUSTER_ASSIGN_OR_RETURN(download_, gpu_.AllocatePinned(bytes));
    return absl::OkStatus();
  }

  const void* Download(const void* data, size_t bytes) override {
    gpu_.Copy(download_.get(), data, bytes);
    return download_.get();
  }

  void ComputeGradients(ExponentCounts* counts) override {
    gpu_.Zero(counts, sizeof(ExponentCounts));
    gpu_.Launch(GradientKernel{inputs_.objective, rows_, scores_, labels_, weights_, derivatives_,
                               order_[0], counts},
                Blocks(rows_, GradientKernel::kBlockRows));
  }

  void StartTree(const FixedPointScale& scale) override {
    scale_ = scale;
    nodes_.assign(1, {.rows = rows_});
    last_splits_.clear();
  }

  void SplitRows(std::span<const RowSplit> splits) override {
    SettleNodes();
    std::vector<PartitionKernel::Job> jobs;
    uint32_t blocks = 0;
    for (const RowSplit& split : splits) {
      const Node parent = nodes_[split.node];
      const Node child{parent.begin, parent.rows, 1 - parent.side, sides_ + jobs.size()};
      nodes_.resize(std::max<size_t>(nodes_.size(), split.left_child + 2));
      nodes_[split.left_child] = nodes_[split.left_child + 1] = child;
      nodes_[split.left_child + 1].right = true;
      jobs.push_back({blocks, parent.rows, OrderOf(parent), OrderOf(child), columns_[split.feature],
                      split.test});
      blocks += Blocks(parent.rows, PartitionKernel::kBlockRows);
    }
    const size_t bytes = splits.size() * sizeof(SideCounts);
    gpu_.Zero(sides_, bytes);
    gpu_.Launch(PartitionKernel{Send<PartitionKernel::Job>(jobs), sides_}, blocks);
    gpu_.Copy(host_sides_.get(), sides_, bytes);
    last_splits_.assign(splits.begin(), splits.end());
  }

  void BuildHistograms(std::span<const BuildJob> builds, size_t owner_stride) override {
    uint64_t rows = 0;
    for (const BuildJob& build : builds) rows += nodes_[build.node].rows;
    const auto block_rows = static_cast<uint32_t>(std::clamp<uint64_t>(
        rows * tile_count_ / kHistogramBlocks, kMinHistogramBlockRows, INT32_MAX));
    std::vector<HistogramJob> jobs;
    uint32_t runs = 0;
    for (const BuildJob& build : builds) {
      const Node& node = nodes_[build.node];
      jobs.push_back({runs, node.rows, OrderOf(node), node.sides, node.right, build.blocks});
      runs += Blocks(node.rows, block_rows);
    }

    const HistogramLayout& layout = inputs_.layout;
    const auto features = static_cast<int>(layout.built().size());
    const auto block_size = static_cast<uint32_t>(layout.block_size());
    const HistogramRound round{Send<HistogramJob>(jobs), built_, features, owner_stride};
    const uint32_t parts = Blocks(block_size, ClearHistogramsKernel::kBlockEntries);
    gpu_.Launch(ClearHistogramsKernel{round, block_size, parts},
                jobs.size() * layout.owners() * parts);
    gpu_.Launch(
        AddRowsKernel{round, tiles_, tile_count_, block_rows, tiled_bins_, derivatives_, scale_},
        runs * tile_count_);
    gpu_.Launch(RunningTotalsKernel{round}, jobs.size() * features);
  }

  void FindSplits(std::span<const SearchJob> jobs, SplitRecord* best) override {
    const SearchJob* sent = Send(jobs).jobs;
    const auto features = static_cast<int>(inputs_.layout.owned().size());
    gpu_.Launch(
        SearchFeatureKernel{sent, owned_, features, LeafFormulas(inputs_.split, scale_), found_},
        jobs.size() * features);
    gpu_.Launch(ChooseFeatureKernel{sent, found_, features, best}, jobs.size());
  }

  void FinishTree(std::span<const LeafPart> parts, int leaves, int64_t* leaf_rows) override {
    SettleNodes();
    std::vector<int64_t> counts(leaves);
    while (!parts.empty()) {
      const size_t batch = std::min(parts.size(), kJobBytes / sizeof(AddValuesKernel::Job));
      std::vector<AddValuesKernel::Job> jobs;
      uint32_t blocks = 0;
      for (const LeafPart& part : parts.first(batch)) {
        const Node& node = nodes_[part.node];
        counts[part.leaf] += node.rows;
        jobs.push_back({blocks, node.rows, OrderOf(node), part.value});
        blocks += Blocks(node.rows, AddValuesKernel::kBlockRows);
      }
      gpu_.Launch(AddValuesKernel{Send<AddValuesKernel::Job>(jobs), scores_}, blocks);
      parts = parts.subspan(batch);
    }
    gpu_.Copy(leaf_rows, counts.data(), counts.size() * sizeof(int64_t));
  }

 private:
  // The largest list of jobs, and small enough for CUDA to copy it without waiting for the stream.
  static constexpr size_t kJobBytes = 2 * kMaxRoundWidth * sizeof(HistogramJob);

  // A node's range in order_[side]. Until it is settled that is its parent's range, and `sides`
  // says on the device where it divides.
  struct Node {
    uint32_t begin = 0;
    uint32_t rows = 0;
    int side = 0;
    const SideCounts* sides = nullptr;
    bool right = false;
  };

  uint32_t* OrderOf(const Node& node) const { return order_[node.side] + node.begin; }

  // Takes in the counts from the last partition, which the caller has waited for.
  void SettleNodes() {
    const auto* sides = static_cast<const SideCounts*>(host_sides_.get());
    for (size_t i = 0; i < last_splits_.size(); ++i) {
      Node* children = &nodes_[last_splits_[i].left_child];
      const Node both = children[0];
      children[0] = {both.begin, sides[i].left, both.side};
      children[1] = {both.begin + sides[i].left, sides[i].right, both.side};
    }
    last_splits_.clear();
  }

  // Null on failure, which status() then reports.
  template <typename T>
  T* NewArray(size_t count) {
    const absl::StatusOr<void*> memory = Allocate(count * sizeof(T));
    status_.Update(memory.status());
    return static_cast<T*>(memory.value_or(nullptr));
  }

  template <typename T>
  T* Place(std::span<const T> values) {
    T* array = NewArray<T>(values.size());
    if (array != nullptr) gpu_.Copy(array, values.data(), values.size_bytes());
    return array;
  }

  // The list is valid for the launches queued before the next Send.
  template <typename Job>
  JobList<Job> Send(std::span<const Job> jobs) {
    static_assert(sizeof(Job) <= sizeof(HistogramJob));
    gpu_.Copy(jobs_, jobs.data(), jobs.size_bytes());
    return {reinterpret_cast<const Job*>(jobs_), static_cast<int>(jobs.size())};
  }

  KernelInputs inputs_;
  Gpu& gpu_;
  absl::Status status_;
  uint32_t rows_;
  uint32_t tile_count_ = 0;
  FixedPointScale scale_;
  std::vector<Node> nodes_;
  std::vector<RowSplit> last_splits_;
  std::vector<Gpu::Buffer> buffers_;
  Gpu::Buffer host_sides_;
  Gpu::Buffer download_;

  // In the GPU's memory.
  std::vector<const uint8_t*> columns_;
  const uint8_t* tiled_bins_ = nullptr;
  const FeatureTile* tiles_ = nullptr;
  const FeatureSlot* built_ = nullptr;
  const FeatureSlot* owned_ = nullptr;
  const double* labels_ = nullptr;
  const double* weights_ = nullptr;
  double* scores_ = nullptr;
  Derivatives* derivatives_ = nullptr;
  uint32_t* order_[2] = {};
  SideCounts* sides_ = nullptr;
  SplitRecord* found_ = nullptr;
  std::byte* jobs_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> MakeCudaKernels(const KernelInputs& inputs, Gpu& gpu) {
  auto kernels = std::make_unique<CudaKernels>(inputs, gpu);
  MUSTER_RETURN_IF_ERROR(kernels->Initialize());
  return kernels;
}

}  // namespace muster
