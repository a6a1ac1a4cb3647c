// Each row's gradient and hessian: first as floats, then in fixed point.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/kernels.h"
#include "worker/tree/packed_sum.h"
#include "worker/tree/ranking.h"

namespace muster {

// A row's Derivatives in the place that its PackedSum will take.
[[gnu::always_inline]] inline int64_t ToWord(Derivatives row) {
  return int64_t{std::bit_cast<int32_t>(row.gradient)} << 32 | std::bit_cast<uint32_t>(row.hessian);
}
[[gnu::always_inline]] inline Derivatives FromWord(int64_t word) {
  return {std::bit_cast<float>(static_cast<int32_t>(word >> 32)),
          std::bit_cast<float>(static_cast<int32_t>(word))};
}

// By row. One of the two is null.
struct RowValues {
  const PackedSum* packed = nullptr;
  const GradientSum* wide = nullptr;

  void Prefetch(size_t row) const {
    __builtin_prefetch(packed != nullptr ? static_cast<const void*>(packed + row) : wide + row);
  }
  GradientSum operator[](size_t row) const {
    return packed != nullptr ? Unpack(packed[row]) : wide[row];
  }
};

class RowGradients {
 public:
  static constexpr int kOutputsAtOnce = 4;

  struct Output {
    int64_t* words;  // By row: its Derivatives, until Quantize.
    ExponentCounts exponents;
  };

  static absl::StatusOr<RowGradients> Create(const KernelInputs& inputs);

  // As Kernels::ComputeGradients. `scores` holds one output's after another. The first of each
  // group of kOutputsAtOnce does the work for all.
  const ExponentCounts& Compute(int output, const double* scores);
  std::span<const Output> group() const { return group_; }
  // Once after each Compute. Valid until the next.
  RowValues Quantize(int output, const FixedPointScale& scale);

 private:
  explicit RowGradients(const KernelInputs& inputs)
      : inputs_(inputs), ranking_(inputs.rows, inputs.loss) {}

  void DifferentiateQueries(const double* scores);
  // Of a ranking, which is differentiated by then, it only counts the exponents.
  void DifferentiateRows(int output, const double* scores, int64_t first, int rows,
                         ExponentCounts& counts);
  void ComputeGroup(int first_output, const double* scores);

  KernelInputs inputs_;
  RankingTables ranking_;
  std::vector<Output> group_;
  LargeBuffer shifts_;  // Each row's SoftmaxShift.
  LargeBuffer words_;   // Those of the group.
  LargeBuffer wide_;    // Untouched, and so free, until a tree needs it.
};

}  // namespace muster
