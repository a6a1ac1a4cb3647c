#include "worker/tree/cuda/cuda_kernels.h"

#include <algorithm>
#include <vector>

#include "common/status.h"
#include "worker/tree/cuda/cuda_scored_rows.h"
#include "worker/tree/cuda/device_histograms.h"
#include "worker/tree/cuda/device_partition.h"
#include "worker/tree/cuda/device_rows.h"
#include "worker/tree/cuda/gpu_queue.h"

namespace muster {
namespace {

// The most leaf parts in one launch.
size_t PartsAtOnce(const KernelInputs& inputs) {
  return std::min<size_t>(4 * inputs.max_leaves, MarkLeavesKernel::kMaxJobs);
}

size_t ListBytes(const KernelInputs& inputs) {
  const size_t round = DeviceHistograms::RoundBytes(inputs) +
                       inputs.max_round_width * (sizeof(PartitionKernel::Job) + sizeof(SideCounts));
  constexpr size_t kPadding = 1 << 10;
  return kPadding + std::max({round, PartsAtOnce(inputs) * sizeof(PartJob),
                              DeviceRows::TreeBytes(inputs.max_leaves)});
}

class CudaKernels final : public Kernels {
 public:
  // Allocates everything that the rounds need: freeing waits for the stream, which can be stuck in
  // a collective.
  CudaKernels(const KernelInputs& inputs, Gpu& gpu, const TrainingMesh& mesh)
      : inputs_(inputs),
        arrays_(gpu),
        queue_(gpu, arrays_, mesh, ListBytes(inputs)),
        rows_(inputs.rows, inputs.weights, inputs.features, inputs.loss, arrays_),
        derivatives_(arrays_.New<Derivatives>(rows_.count())),
        marks_(arrays_.NewZeros<uint16_t>(rows_.count())),
        partition_(rows_, inputs.rows.first_row, arrays_, queue_),
        histograms_(inputs_, rows_, derivatives_, arrays_, queue_) {
    if (inputs.loss.outputs > 1) shifts_ = arrays_.New<double>(rows_.count());
    if (inputs.loss.has_quantile_leaves()) {
      residuals_ = arrays_.New<CountResidualsKernel::Residual>(rows_.count());
    }
    if (inputs.loss.objective == Objective::kLambdarank) {
      const RankingTables tables(inputs.rows, inputs.loss);
      queries_ = tables.inverse_ideal_gains.size();
      rank_ = {rows_.view(),
               derivatives_,
               arrays_.Place(inputs.rows.query_starts),
               arrays_.Place(tables.discounts),
               arrays_.Place(tables.inverse_ideal_gains),
               arrays_.New<RankKernel::Place>(rows_.count())};
    }
  }

  std::unique_ptr<ScoredRows> Score(const EvaluatedSet& set) override {
    return MakeCudaScoredRows(set, inputs_.features, inputs_.loss, arrays_, queue_);
  }

  absl::StatusOr<void*> Allocate(size_t bytes, size_t download_bytes) override {
    void* memory = arrays_.New<std::byte>(bytes);
    queue_.ReserveDownload(download_bytes + inputs_.max_round_width * sizeof(SideCounts));
    MUSTER_RETURN_IF_ERROR(queue_.status());
    return memory;
  }

  absl::StatusOr<Stream> ReadyStream(Lane lane) override {
    return queue_.StreamForCollective(lane == Lane::kBeside);
  }

  absl::StatusOr<const void*> Download(const void* data, size_t bytes) override {
    MUSTER_ASSIGN_OR_RETURN(const std::byte* copy,
                            queue_.Wait({{data, bytes}, partition_.counts()}));
    partition_.Settle(reinterpret_cast<const SideCounts*>(copy + bytes));
    return copy;
  }

  void ComputeGradients(int output, ExponentCounts* counts) override {
    output_ = output;
    queue_.Zero(counts, sizeof(ExponentCounts));
    queue_.Launch(rank_, queries_);
    queue_.LaunchFor(GradientKernel{rows_.view(), derivatives_, output, shifts_, counts},
                     rows_.count());
  }

  void StartTree(const FixedPointScale& scale, const Draw& bag) override {
    scale_ = scale;
    histograms_.StartTree(scale);
    partition_.Reset(bag);
  }

  void SplitRows(std::span<const RowSplit> splits) override { partition_.Split(splits); }

  void BuildHistograms(std::span<const BuildJob> builds, size_t owner_stride) override {
    std::vector<HistogramJob> jobs;
    jobs.reserve(builds.size());
    for (const BuildJob& build : builds)
      jobs.push_back(partition_.JobFor(build.node, build.blocks));
    histograms_.Build(jobs, owner_stride);
  }

  void FindSplits(std::span<const SearchJob> jobs, const LeafFormulas& formulas,
                  SplitChoice* best) override {
    histograms_.Search(jobs, formulas, best);
  }

  void CountResiduals(std::span<const LeafPart> parts, std::span<const KeyPrefixes> leaves,
                      int bytes_known, KeyCounts* counts) override {
    queue_.Zero(counts, leaves.size() * sizeof(KeyCounts));
    ForEachBatch(parts, leaves, [&](JobList<PartJob> list, uint32_t blocks) {
      queue_.Launch(CountResidualsKernel{list, rows_.view(), derivatives_, residuals_,
                                         scale_.hessian, bytes_known, counts},
                    blocks);
    });
  }

  void AddLeaves(std::span<const LeafPart> parts) override {
    ForEachBatch(parts, {}, [&](JobList<PartJob> list, uint32_t blocks) {
      queue_.Launch(MarkLeavesKernel{list, marks_}, blocks);
      queue_.LaunchFor(AddMarkedKernel{list.jobs, rows_.count(), marks_, rows_.ScoresOf(output_)},
                       rows_.count());
    });
    queue_.Flush();
  }

  int64_t CountRows(int node) const override { return partition_.RowsOf(node).count; }

  void AddTree(int output, const BinnedTree& tree, Rows which) override {
    rows_.AddTree(output, tree,
                  which == Rows::kAll ? RowList{nullptr, rows_.count()} : partition_.OutOfBag(),
                  queue_);
  }

 private:
  template <typename Launch>
  void ForEachBatch(std::span<const LeafPart> parts, std::span<const KeyPrefixes> prefixes,
                    Launch launch) {
    uint32_t position = 0;
    while (!parts.empty()) {
      std::vector<PartJob> jobs;
      uint32_t blocks = 0;
      for (const LeafPart& part : parts.first(std::min(parts.size(), PartsAtOnce(inputs_)))) {
        const RowList rows = partition_.RowsOf(part.node);
        jobs.push_back(
            {blocks, position, rows, part, prefixes.empty() ? KeyPrefixes() : prefixes[part.leaf]});
        blocks += DivideUp(rows.count, PartJob::kBlockRows);
        position += rows.count;
      }
      queue_.StartBatch();
      launch(JobList<PartJob>{queue_.Send(jobs), static_cast<int>(jobs.size())}, blocks);
      parts = parts.subspan(jobs.size());
    }
  }

  KernelInputs inputs_;
  GpuArrays arrays_;
  GpuQueue queue_;

  // In the GPU's memory.
  DeviceRows rows_;
  Derivatives* derivatives_;
  uint16_t* marks_;
  DevicePartition partition_;
  DeviceHistograms histograms_;
  double* shifts_ = nullptr;
  CountResidualsKernel::Residual* residuals_ = nullptr;
  RankKernel rank_{};
  uint32_t queries_ = 0;

  // The tree being grown.
  int output_ = 0;
  FixedPointScale scale_;
};

}  // namespace

int64_t GpuBytesForRows(const Dataset& data, const TrainParams& params) {
  const auto bytes_of = [&](const Shard& shard, int copies_of_bins) {
    // Besides scores: labels and weights, and what the tree or the metrics need.
    int64_t bytes = shard.num_rows * (sizeof(double) * params.loss.outputs + 48);
    for (const BinColumn& column : shard.columns) {
      bytes +=
          copies_of_bins * (column.bytes.size() + 2 * column.words.size() + 4 * column.rows.size());
    }
    return bytes;
  };
  int64_t bytes = bytes_of(data.train, 2);
  if (params.is_provide_training_metric) bytes += bytes_of(data.train, 1);
  for (const Shard& shard : data.valid) bytes += bytes_of(shard, 1);
  return bytes;
}

std::unique_ptr<Kernels> MakeCudaKernels(const KernelInputs& inputs, Gpu& gpu,
                                         const TrainingMesh& mesh) {
  return std::make_unique<CudaKernels>(inputs, gpu, mesh);
}

}  // namespace muster
