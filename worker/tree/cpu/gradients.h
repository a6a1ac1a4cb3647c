// Each row's gradient and hessian: first as floats, then in fixed point.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/cpu/large_buffer.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/objective.h"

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
};

class RowGradients {
 public:
  // `shard` outlives the object.
  static absl::StatusOr<RowGradients> Create(const Shard& shard);

  ExponentCounts Compute(Objective objective, const double* scores);
  // Once after each Compute. Valid until the next.
  RowValues Quantize(const FixedPointScale& scale);

 private:
  explicit RowGradients(const Shard& shard) : shard_(shard) {}

  const Shard& shard_;
  LargeBuffer words_;  // A row's Derivatives, which its PackedSum then replaces.
  LargeBuffer wide_;   // Untouched, and so free, until a tree needs it.
};

}  // namespace muster
