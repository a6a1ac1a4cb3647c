#include "worker/tree/cpu/cpu_kernels.h"

#include <algorithm>
#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/gradients.h"
#include "worker/tree/cpu/histogram_builder.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/cpu/split_search.h"

namespace muster {
namespace {

class CpuKernels final : public Kernels {
 public:
  CpuKernels(const KernelInputs& inputs, RowGradients gradients)
      : inputs_(inputs), gradients_(std::move(gradients)), partition_(inputs.rows) {}

  absl::Status Initialize() {
    const size_t rows = inputs_.rows.num_rows;
    MUSTER_ASSIGN_OR_RETURN(void* scores, Allocate(rows * sizeof(double)));
    scores_ = {static_cast<double*>(scores), rows};
    std::ranges::fill(scores_, inputs_.starting_score);
    MUSTER_ASSIGN_OR_RETURN(builder_, HistogramBuilder::Create(inputs_.rows, inputs_.layout));
    return absl::OkStatus();
  }

  Stream stream() override { return nullptr; }
  absl::Status status() override { return absl::OkStatus(); }

  absl::StatusOr<void*> Allocate(size_t bytes) override {
    MUSTER_ASSIGN_OR_RETURN(LargeBuffer buffer, LargeBuffer::Allocate(bytes));
    return buffers_.emplace_back(std::move(buffer)).as<void>();
  }

  absl::Status ReserveDownload(size_t /*bytes*/) override { return absl::OkStatus(); }
  const void* Download(const void* data, size_t /*bytes*/) override { return data; }

  void ComputeGradients(ExponentCounts* counts) override {
    *counts = gradients_.Compute(inputs_.objective, scores_.data());
  }

  void StartTree(const FixedPointScale& scale) override {
    scale_ = scale;
    values_ = gradients_.Quantize(scale);
    partition_.Reset();
  }

  void SplitRows(std::span<const RowSplit> splits) override { partition_.Split(splits); }

  void BuildHistograms(std::span<const BuildJob> jobs, size_t owner_stride) override {
    builder_->Build({jobs, owner_stride, partition_, values_});
  }

  void FindSplits(std::span<const SearchJob> jobs, SplitRecord* best) override {
    SearchSplits(jobs, inputs_.layout.owned(), inputs_.split, scale_, best);
  }

  void FinishTree(std::span<const LeafPart> parts, int leaves, int64_t* leaf_rows) override {
    partition_.AddValues(parts, scores_);
    std::fill_n(leaf_rows, leaves, 0);
    for (const LeafPart& part : parts) leaf_rows[part.leaf] += partition_.CountRows(part.node);
  }

 private:
  KernelInputs inputs_;
  std::vector<LargeBuffer> buffers_;
  std::span<double> scores_;
  RowGradients gradients_;
  RowValues values_;
  FixedPointScale scale_;
  RowPartition partition_;
  std::unique_ptr<HistogramBuilder> builder_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> MakeCpuKernels(const KernelInputs& inputs) {
  MUSTER_ASSIGN_OR_RETURN(RowGradients gradients, RowGradients::Create(inputs.rows));
  auto kernels = std::make_unique<CpuKernels>(inputs, std::move(gradients));
  MUSTER_RETURN_IF_ERROR(kernels->Initialize());
  return kernels;
}

}  // namespace muster
