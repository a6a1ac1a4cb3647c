// Each row's gradient and hessian: first as floats, then in fixed point.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/kernels.h"
#include "worker/tree/ranking.h"

namespace muster {

// A gradient times 2^32, plus a hessian. Adding these takes half the work and half the cache, and
// is exact while both sums fit 32 bits.
using PackedSum = int64_t;

[[gnu::always_inline]] inline GradientSum Unpack(PackedSum sum) {
  return {sum >> 32, sum & UINT32_MAX};
}

// By row. One of the two is null.
struct RowValues {
  const PackedSum* packed = nullptr;
  const GradientSum* wide = nullptr;

  RowValues From(size_t row) const {
    return packed != nullptr ? RowValues{.packed = packed + row} : RowValues{.wide = wide + row};
  }
  void Prefetch(size_t row) const {
    __builtin_prefetch(packed != nullptr ? static_cast<const void*>(packed + row) : wide + row);
  }
  GradientSum operator[](size_t row) const {
    return packed != nullptr ? Unpack(packed[row]) : wide[row];
  }
};

class RowGradients {
 public:
  static absl::StatusOr<RowGradients> Create(const KernelInputs& inputs);

  // As Kernels::ComputeGradients. `scores` holds one output's after another.
  ExponentCounts Compute(int output, const double* scores);
  // Once after each Compute. Valid until the next.
  RowValues Quantize(const FixedPointScale& scale);

 private:
  explicit RowGradients(const KernelInputs& inputs)
      : inputs_(inputs), ranking_(inputs.rows, inputs.loss) {}

  void DifferentiateQueries(const double* scores);
  void DifferentiateRows(int output, const double* scores, int64_t first, int rows);

  KernelInputs inputs_;
  RankingTables ranking_;
  LargeBuffer shifts_;  // Each row's SoftmaxShift.
  LargeBuffer words_;   // A row's Derivatives, which its PackedSum then replaces.
  LargeBuffer wide_;    // Untouched, and so free, until a tree needs it.
};

}  // namespace muster
