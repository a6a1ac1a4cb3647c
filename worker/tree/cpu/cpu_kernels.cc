#include "worker/tree/cpu/cpu_kernels.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/cpu_scored_rows.h"
#include "worker/tree/cpu/gradients.h"
#include "worker/tree/cpu/histogram_builder.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/cpu/residual_counter.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/cpu/split_search.h"

namespace muster {
namespace {

class CpuKernels final : public Kernels {
 public:
  CpuKernels(const KernelInputs& inputs, RowGradients gradients)
      : inputs_(inputs),
        gradients_(std::move(gradients)),
        partition_(inputs.rows, inputs.features) {}

  absl::Status Initialize() {
    const size_t scores = inputs_.rows.num_rows * inputs_.loss.outputs;
    MUSTER_ASSIGN_OR_RETURN(void* zeros, Allocate(scores * sizeof(double), 0));
    scores_ = static_cast<double*>(zeros);
    std::ranges::copy(inputs_.rows.initial_scores, scores_);
    MUSTER_ASSIGN_OR_RETURN(builder_, HistogramBuilder::Create(inputs_));
    return absl::OkStatus();
  }

  std::unique_ptr<ScoredRows> Score(const EvaluatedSet& set) override {
    return MakeCpuScoredRows(set, inputs_.features, inputs_.loss);
  }

  absl::StatusOr<void*> Allocate(size_t bytes, size_t /*download_bytes*/) override {
    MUSTER_ASSIGN_OR_RETURN(LargeBuffer buffer, LargeBuffer::Allocate(bytes));
    return buffers_.emplace_back(std::move(buffer)).as<void>();
  }

  absl::StatusOr<Stream> ReadyStream(Lane /*lane*/) override { return nullptr; }
  absl::StatusOr<const void*> Download(const void* data, size_t /*bytes*/) override { return data; }

  void ComputeGradients(int output, ExponentCounts* counts) override {
    output_ = output;
    *counts = gradients_.Compute(output, scores_);
  }

  void StartTree(const FixedPointScale& scale, const Draw& bag) override {
    scale_ = scale;
    values_ = gradients_.Quantize(scale);
    partition_.Reset(bag);
    builder_->ChooseFeatures();
  }

  void SplitRows(std::span<const RowSplit> splits) override { partition_.Split(splits); }

  void BuildHistograms(std::span<const BuildJob> jobs, size_t owner_stride) override {
    const HistogramBuilder::Round round{jobs, owner_stride, partition_, values_};
    builder_->CountRows(round);
    if (inputs_.layout.owners() == 1) {
      unbuilt_.assign(jobs.begin(), jobs.end());
    } else {
      builder_->Build(round,
                      [](int /*job*/, std::span<const FeatureSlot> /*slots*/, int /*thread*/) {});
    }
  }

  void FindSplits(std::span<const SearchJob> jobs, const LeafFormulas& formulas,
                  SplitChoice* best) override {
    if (inputs_.layout.owners() > 1)
      return SearchSplits(jobs, inputs_.layout, formulas, scale_, best);
    SplitSearch search(jobs, inputs_.layout, formulas, scale_);
    builder_->Build({unbuilt_, 0, partition_, values_},
                    std::bind_front(&SplitSearch::Search, &search));
    search.Finish(best);
  }

  void CountResiduals(std::span<const LeafPart> parts, std::span<const KeyPrefixes> leaves,
                      int bytes_known, KeyCounts* counts) override {
    if (bytes_known == 0) {
      residuals_.Collect(partition_, parts, leaves.size(), inputs_.rows.labels.data(), scores_,
                         values_);
    }
    residuals_.Count(leaves, bytes_known, counts);
  }

  void AddLeaves(std::span<const LeafPart> parts) override {
    partition_.AddValues(parts, ScoresOf(output_));
  }

  int64_t CountRows(int node) const override { return partition_.CountRows(node); }

  void AddTree(int output, const BinnedTree& tree, Rows rows) override {
    rows == Rows::kAll ? partition_.Reset() : partition_.ResetToOutOfBag();
    partition_.AddTree(tree, ScoresOf(output));
  }

 private:
  double* ScoresOf(int output) { return scores_ + output * inputs_.rows.num_rows; }

  KernelInputs inputs_;
  std::vector<LargeBuffer> buffers_;
  double* scores_ = nullptr;
  int output_ = 0;
  RowGradients gradients_;
  RowValues values_;
  FixedPointScale scale_;
  RowPartition partition_;
  std::unique_ptr<HistogramBuilder> builder_;
  // With nothing to exchange, each histogram is built just before it is searched.
  std::vector<BuildJob> unbuilt_;
  ResidualCounter residuals_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> MakeCpuKernels(const KernelInputs& inputs) {
  MUSTER_ASSIGN_OR_RETURN(RowGradients gradients, RowGradients::Create(inputs));
  auto kernels = std::make_unique<CpuKernels>(inputs, std::move(gradients));
  MUSTER_RETURN_IF_ERROR(kernels->Initialize());
  return kernels;
}

}  // namespace muster
