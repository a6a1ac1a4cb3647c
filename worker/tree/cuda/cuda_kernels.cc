#include "worker/tree/cuda/cuda_kernels.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/status.h"
#include "worker/tree/cuda/device_shard.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/gpu_arrays.h"

namespace muster {
namespace {

// Adding rows to histograms: enough blocks to fill a large GPU, each with enough rows to pay for
// its clearing and flushing.
constexpr uint64_t kHistogramBlocks = 1024;
constexpr uint64_t kMinHistogramBlockRows = 4096;

// The longest list of jobs.
constexpr size_t kJobBytes = 64 << 10;
static_assert(kMaxRoundWidth * std::max({sizeof(PartitionKernel::Job), 2 * sizeof(HistogramJob),
                                         2 * sizeof(SearchJob)}) <=
              kJobBytes);

uint32_t Blocks(uint64_t items, uint64_t per_block) { return (items + per_block - 1) / per_block; }

class CudaKernels final : public Kernels {
 public:
  // Allocates everything that the rounds need: freeing waits for the stream, which can be stuck in
  // a collective.
  CudaKernels(const KernelInputs& inputs, Gpu& gpu)
      : inputs_(inputs),
        gpu_(gpu),
        arrays_(gpu),
        shard_(inputs, arrays_),
        rows_(static_cast<uint32_t>(inputs.rows.num_rows)) {
    const size_t outputs = inputs.loss.outputs;
    scores_ = arrays_.New<double>(outputs * rows_);
    if (scores_ != nullptr) gpu.Zero(scores_, outputs * rows_ * sizeof(double));
    arrays_.Write(scores_, inputs.rows.initial_scores);
    shifts_ = arrays_.New<double>(outputs > 1 ? rows_ : 0);
    loss_rows_ = {inputs.loss,   rows_,          scores_,
                  shard_.labels, shard_.weights, arrays_.New<Derivatives>(rows_)};
    if (inputs.loss.objective == Objective::kLambdarank) {
      const RankingTables tables(inputs.rows, inputs.loss);
      rank_ = {loss_rows_,
               static_cast<uint32_t>(tables.inverse_ideal_gains.size()),
               arrays_.Place(inputs.rows.query_starts),
               arrays_.Place(tables.discounts),
               arrays_.Place(tables.inverse_ideal_gains),
               arrays_.New<double>(size_t{rows_} * RankedQuery::kScratchPerRow)};
    }

    const size_t held = inputs.layout.held().size();
    const size_t nodes = 2 * inputs.max_round_width;
    for (uint32_t*& order : order_) order = arrays_.New<uint32_t>(rows_);
    sides_ = arrays_.New<SideCounts>(inputs.max_round_width);
    host_sides_ = arrays_.NewPinned<SideCounts>(inputs.max_round_width);
    host_searches_ = arrays_.NewPinned<SearchJob>(nodes);
    slots_ = arrays_.New<FeatureSlot>(inputs.features.size());
    built_ = arrays_.New<FeatureSlot>(held);
    owned_ = arrays_.New<FeatureSlot>(held);
    totals_ = arrays_.New<GradientSum>(nodes);
    running_rows_ = arrays_.New<int64_t>(nodes * inputs.layout.capacity());
    found_ = arrays_.New<SplitRecord>(nodes * held);
    jobs_ = arrays_.New<std::byte>(kJobBytes);
    tree_splits_ = arrays_.New<RowSplit>(inputs.max_leaves);
    tree_nodes_ = arrays_.New<WalkTreeKernel::Node>(2 * inputs.max_leaves);
  }

  Stream stream() override { return gpu_.stream(); }
  absl::Status status() override { return arrays_.status(); }

  absl::StatusOr<void*> Allocate(size_t bytes) override {
    void* memory = arrays_.New<std::byte>(bytes);
    MUSTER_RETURN_IF_ERROR(status());
    return memory;
  }

  absl::Status ReserveDownload(size_t bytes) override {
    download_ = arrays_.NewPinned<std::byte>(bytes);
    return status();
  }

  const void* Download(const void* data, size_t bytes) override {
    gpu_.Copy(download_, data, bytes);
    return download_;
  }

  void ComputeGradients(int output, ExponentCounts* counts) override {
    output_ = output;
    gpu_.Zero(counts, sizeof(ExponentCounts));
    gpu_.Launch(rank_, Blocks(rank_.queries, RankKernel::kThreads));
    gpu_.Launch(GradientKernel{loss_rows_, output, shifts_, order_[0], counts},
                Blocks(rows_, GradientKernel::kBlockRows));
  }

  void StartTree(const FixedPointScale& scale, const Draw& bag) override {
    const HistogramLayout& layout = inputs_.layout;
    if (std::exchange(layout_version_, layout.version()) != layout.version()) {
      arrays_.Write(slots_, layout.slots());
      arrays_.Write(built_, layout.built());
      arrays_.Write(owned_, layout.owned());
    }
    scale_ = scale;
    nodes_.assign(1, {.rows = rows_});
    unsettled_.clear();
    if (bag.is_everything()) return;
    nodes_[0] = {0, rows_, /*side=*/1, sides_};
    unsettled_.push_back(0);
    Partition({{0, rows_, order_[0], order_[1]}}, Blocks(rows_, PartitionKernel::kBlockRows), bag);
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
      unsettled_.insert(unsettled_.end(), {split.left_child, split.left_child + 1});
      jobs.push_back({blocks, parent.rows, OrderOf(parent), OrderOf(child),
                      shard_.columns + split.feature, split.rule});
      blocks += Blocks(parent.rows, PartitionKernel::kBlockRows);
    }
    Partition(jobs, blocks, {});
  }

  void BuildHistograms(std::span<const BuildJob> builds, size_t owner_stride) override {
    uint64_t work = 0;
    for (const BuildJob& build : builds) work += nodes_[build.node].rows;
    work *= shard_.byte_tile_count + shard_.list_tile_count;
    const auto block_rows = static_cast<uint32_t>(
        std::clamp<uint64_t>(work / kHistogramBlocks, kMinHistogramBlockRows, 1 << 30));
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
    const HistogramRound round{
        Send<HistogramJob>(jobs), built_, features, slots_, owner_stride, totals_};
    const uint32_t parts = Blocks(block_size, ClearHistogramsKernel::kBlockEntries);
    gpu_.Launch(ClearHistogramsKernel{round, block_size, parts},
                jobs.size() * layout.owners() * parts);
    gpu_.Launch(
        AddRowsKernel{round, shard_.byte_tiles, shard_.byte_tile_features, shard_.byte_tile_count,
                      block_rows, shard_.tiled_bins, loss_rows_.derivatives, scale_},
        runs * shard_.byte_tile_count);
    if (shard_.list_tile_count > 0) {
      gpu_.Zero(totals_, jobs.size() * sizeof(GradientSum));
      gpu_.Launch(AddListedRowsKernel{round, shard_.list_tiles, shard_.list_tile_count, block_rows,
                                      loss_rows_.derivatives, scale_},
                  runs * shard_.list_tile_count);
    }
    gpu_.Launch(RunningTotalsKernel{round, shard_.columns}, jobs.size() * features);
  }

  void FindSplits(std::span<const SearchJob> jobs, const LeafFormulas& formulas,
                  SplitChoice* best) override {
    // A copy from ordinary memory may wait for the stream, and a collective has just been queued.
    std::ranges::copy(jobs, host_searches_);
    const SearchJob* sent = Send<SearchJob>({host_searches_, jobs.size()}).jobs;
    const auto features = static_cast<int>(inputs_.layout.owned().size());
    gpu_.Launch(SearchFeatureKernel{sent, owned_, features, formulas, inputs_.layout.block_size(),
                                    running_rows_, found_},
                jobs.size() * features);
    gpu_.Launch(ChooseFeatureKernel{sent, found_, features, slots_, formulas, best}, jobs.size());
  }

  void CountResiduals(std::span<const LeafPart> parts, std::span<const KeyPrefixes> leaves,
                      int bytes_known, KeyCounts* counts) override {
    gpu_.Zero(counts, leaves.size() * sizeof(KeyCounts));
    LaunchOverParts(
        parts, leaves,
        CountResidualsKernel{
            {}, shard_.labels, scores_, loss_rows_.derivatives, scale_, bytes_known, counts});
  }

  void FinishTree(std::span<const LeafPart> parts, int leaves, int64_t* leaf_rows) override {
    LaunchOverParts(parts, {}, AddValuesKernel{{}, ScoresOf(output_)});
    std::vector<int64_t> counts(leaves);
    for (const LeafPart& part : parts) counts[part.leaf] += nodes_[part.node].rows;
    arrays_.Write(leaf_rows, counts);
  }

  void AddTree(int output, const BinnedTree& tree, Rows which) override {
    std::vector<WalkTreeKernel::Node> nodes(2 * tree.splits.size() + 1);
    for (int i = 0; i < std::ssize(tree.splits); ++i) nodes[tree.splits[i].node] = {i, 0};
    for (const LeafPart& leaf : tree.leaves) nodes[leaf.node] = {-1, leaf.value};
    arrays_.Write(tree_splits_, tree.splits);
    arrays_.Write(tree_nodes_, nodes);
    // Rows out of the bag follow the root's, where no split has touched them.
    const bool all = which == Rows::kAll;
    const uint32_t rows = all ? rows_ : rows_ - nodes_[0].rows;
    gpu_.Launch(WalkTreeKernel{tree_splits_, tree_nodes_, shard_.columns,
                               all ? nullptr : order_[1] + nodes_[0].rows, rows, ScoresOf(output)},
                Blocks(rows, WalkTreeKernel::kThreads));
  }

 private:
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
  double* ScoresOf(int output) const { return scores_ + size_t{rows_} * output; }

  void Partition(const std::vector<PartitionKernel::Job>& jobs, uint32_t blocks, const Draw& bag) {
    const size_t bytes = jobs.size() * sizeof(SideCounts);
    gpu_.Zero(sides_, bytes);
    gpu_.Launch(
        PartitionKernel{Send<PartitionKernel::Job>(jobs), sides_, bag, inputs_.rows.first_row},
        blocks);
    gpu_.Copy(host_sides_, sides_, bytes);
  }

  // Takes in the counts from the last partition, which the caller has waited for.
  void SettleNodes() {
    for (const int id : std::exchange(unsettled_, {})) {
      Node& node = nodes_[id];
      const SideCounts sides = host_sides_[node.sides - sides_];
      node = node.right ? Node{node.begin + sides.left, sides.right, node.side}
                        : Node{node.begin, sides.left, node.side};
    }
  }

  template <typename Kernel>
  void LaunchOverParts(std::span<const LeafPart> parts, std::span<const KeyPrefixes> prefixes,
                       Kernel kernel) {
    SettleNodes();
    while (!parts.empty()) {
      std::vector<PartJob> jobs;
      uint32_t blocks = 0;
      for (const LeafPart& part :
           parts.first(std::min(parts.size(), kJobBytes / sizeof(PartJob)))) {
        const Node& node = nodes_[part.node];
        jobs.push_back({blocks, node.rows, OrderOf(node), part,
                        prefixes.empty() ? KeyPrefixes() : prefixes[part.leaf]});
        blocks += Blocks(node.rows, PartJob::kBlockRows);
      }
      kernel.list = Send<PartJob>(jobs);
      gpu_.Launch(kernel, blocks);
      parts = parts.subspan(jobs.size());
    }
  }

  // The list is valid for the launches queued before the next Send.
  template <typename Job>
  JobList<Job> Send(std::span<const Job> jobs) {
    gpu_.Copy(jobs_, jobs.data(), jobs.size_bytes());
    return {reinterpret_cast<const Job*>(jobs_), static_cast<int>(jobs.size())};
  }

  KernelInputs inputs_;
  Gpu& gpu_;
  GpuArrays arrays_;
  DeviceShard shard_;
  uint32_t rows_;
  LossRows loss_rows_{};
  RankKernel rank_{};  // Has no queries unless the loss is a ranking's.

  // The tree being grown.
  int output_ = 0;
  FixedPointScale scale_;
  int64_t layout_version_ = 0;
  std::vector<Node> nodes_;
  std::vector<int> unsettled_;

  // Pinned.
  SideCounts* host_sides_;
  SearchJob* host_searches_;
  std::byte* download_ = nullptr;

  // In the GPU's memory.
  double* scores_;
  double* shifts_;
  uint32_t* order_[2] = {};
  SideCounts* sides_;
  FeatureSlot* slots_;
  FeatureSlot* built_;
  FeatureSlot* owned_;
  GradientSum* totals_;
  int64_t* running_rows_;
  SplitRecord* found_;
  std::byte* jobs_;
  RowSplit* tree_splits_;
  WalkTreeKernel::Node* tree_nodes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> MakeCudaKernels(const KernelInputs& inputs, Gpu& gpu) {
  auto kernels = std::make_unique<CudaKernels>(inputs, gpu);
  MUSTER_RETURN_IF_ERROR(kernels->status());
  return kernels;
}

}  // namespace muster
