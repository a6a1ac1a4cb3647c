#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/grow/mesh_device.h"

namespace muster {

struct QuantileRequest {
  std::span<const LeafPart> parts;
  int leaves;
  double quantile;
  // The fixed-point hessian of every row, or 0 if rows are weighted.
  int64_t row_weight;
  KeyCounts* counts;  // Room on the device for each leaf's.
};

// Each leaf's quantile of label - score, over its rows on all ranks. Without weights it is
// interpolated between two rows. With them it is the row at which their sum passes its share, or
// the mean of the two rows that the share falls between.
absl::StatusOr<std::vector<double>> FindLeafQuantiles(const MeshDevice& device,
                                                      const QuantileRequest& request);

}  // namespace muster
