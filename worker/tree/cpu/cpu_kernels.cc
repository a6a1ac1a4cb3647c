#include "worker/tree/cpu/cpu_kernels.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/cpu_scored_rows.h"
#include "worker/tree/cpu/histograms/histogram_builder.h"
#include "worker/tree/cpu/histograms/root_from_changes.h"
#include "worker/tree/cpu/histograms/roots_of_classes.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/cpu/rows/gradients.h"
#include "worker/tree/cpu/rows/residual_counter.h"
#include "worker/tree/cpu/rows/row_partition.h"
#include "worker/tree/cpu/search/split_search.h"

namespace muster {
namespace {

// With fewer, the tables of bins would cost more than they save, and outweigh the rows.
constexpr int64_t kLeastRowsForRootBins = 1 << 14;

class CpuKernels final : public Kernels {
 public:
  CpuKernels(const KernelInputs& inputs, RowGradients gradients)
      : inputs_(inputs),
        gradients_(std::move(gradients)),
        partition_(inputs.rows, inputs.features) {}

  absl::Status Initialize() {
    const size_t scores = inputs_.rows.num_rows * inputs_.loss.outputs;
    MUSTER_ASSIGN_OR_RETURN(scores_, LargeBuffer::Allocate(scores * sizeof(double)));
    std::ranges::copy(inputs_.rows.initial_scores, ScoresOf(0));
    MUSTER_ASSIGN_OR_RETURN(builder_, HistogramBuilder::Create(inputs_));
    const ByteTiles& tiles = builder_->byte_tiles();
    const int64_t rows = inputs_.rows.num_rows;
    if (rows >= kLeastRowsForRootBins && !tiles.columns().empty()) {
      if (inputs_.loss.has_quantile_leaves()) root_changes_.emplace(tiles, builder_->bins(), rows);
      if (inputs_.loss.outputs > 1) class_roots_.emplace(tiles, builder_->bins(), rows);
    }
    return absl::OkStatus();
  }

  std::unique_ptr<ScoredRows> Score(const EvaluatedSet& set) override {
    return MakeCpuScoredRows(set, inputs_.features, inputs_.loss);
  }

  absl::StatusOr<void*> Allocate(size_t bytes, size_t /*download_bytes*/) override {
    MUSTER_ASSIGN_OR_RETURN(allocated_, LargeBuffer::Allocate(bytes, LargeBuffer::Pages::kSmall));
    return allocated_.as<void>();
  }

  absl::StatusOr<Stream> ReadyStream(Lane /*lane*/) override { return nullptr; }
  absl::StatusOr<const void*> Download(const void* data, size_t /*bytes*/) override { return data; }

  void ComputeGradients(int output, ExponentCounts* counts) override {
    output_ = output;
    *counts = gradients_.Compute(output, ScoresOf(0));
  }

  void StartTree(const FixedPointScale& scale, const Draw& bag) override {
    scale_ = scale;
    if (class_roots_ && output_ % RowGradients::kOutputsAtOnce == 0) {
      // A sample of the rows or the features makes a root cheap as it is.
      const bool whole =
          bag.is_everything() && inputs_.layout.built().size() == inputs_.layout.held().size();
      class_roots_->Build(whole ? gradients_.group() : gradients_.group().first(0));
    }
    values_ = gradients_.Quantize(output_, scale);
    root_ = {};
    if (class_roots_) root_ = class_roots_->Find(output_, scale);
    if (root_changes_ && bag.is_everything()) root_ = root_changes_->Update(values_);
    partition_.Reset(bag);
    builder_->ChooseFeatures();
  }

  void SplitRows(std::span<const RowSplit> splits) override {
    root_ = {};
    partition_.Split(splits);
  }

  void BuildHistograms(std::span<const BuildJob> jobs, size_t owner_stride) override {
    const HistogramBuilder::Round round{jobs, owner_stride, partition_, values_, root_};
    builder_->CountRows(round, scale_.rows_in_31_bits);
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
    builder_->Build({unbuilt_, 0, partition_, values_, root_},
                    std::bind_front(&SplitSearch::Search, &search));
    search.Finish(best);
  }

  void CountResiduals(std::span<const LeafPart> parts, std::span<const KeyPrefixes> leaves,
                      int bytes_known, KeyCounts* counts) override {
    if (bytes_known == 0) {
      residuals_.Collect(partition_, parts, leaves.size(), inputs_.rows.labels.data(), ScoresOf(0));
    }
    residuals_.Count(leaves, bytes_known, values_, !inputs_.weights.empty(), counts);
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
  double* ScoresOf(int output) { return scores_.as<double>() + output * inputs_.rows.num_rows; }

  KernelInputs inputs_;
  LargeBuffer scores_;
  LargeBuffer allocated_;
  int output_ = 0;
  RowGradients gradients_;
  RowValues values_;
  FixedPointScale scale_;
  RowPartition partition_;
  std::unique_ptr<HistogramBuilder> builder_;
  // With nothing to exchange, each histogram is built just before it is searched.
  std::vector<BuildJob> unbuilt_;
  ResidualCounter residuals_;
  std::optional<RootFromChanges> root_changes_;
  std::optional<RootsOfClasses> class_roots_;
  RootBins root_;  // Until it is split.
};

}  // namespace

int64_t CpuBytesForRows(const ShardSize& size, const Loss& loss, int feature_blocks) {
  const int64_t group = std::min(size.num_outputs, RowGradients::kOutputsAtOnce);
  int64_t tiles = size.rows * size.dense_features + 2 * size.nonzeros;
  if (size.rows >= kLeastRowsForRootBins && (group > 1 || loss.has_quantile_leaves())) {
    tiles += std::min(size.total_bins * 2, size.dense_features * kByteBins) * group *
             sizeof(GradientSum);
  }
  // Scores, gradients in both forms, and the two orders of the partition.
  int64_t row_bytes = 8 * size.num_outputs + 8 * group + 16 + 4;
  if (group > 1) row_bytes += 8;                    // The softmax's shift.
  if (loss.has_quantile_leaves()) row_bytes += 16;  // The residual, and what the root counted.
  return tiles / feature_blocks + size.rows * row_bytes;
}

absl::StatusOr<std::unique_ptr<Kernels>> MakeCpuKernels(const KernelInputs& inputs) {
  MUSTER_ASSIGN_OR_RETURN(RowGradients gradients, RowGradients::Create(inputs));
  auto kernels = std::make_unique<CpuKernels>(inputs, std::move(gradients));
  MUSTER_RETURN_IF_ERROR(kernels->Initialize());
  return kernels;
}

}  // namespace muster
