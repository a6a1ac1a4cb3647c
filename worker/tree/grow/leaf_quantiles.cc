#include "worker/tree/grow/leaf_quantiles.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace muster {
namespace {

struct Targets {
  int64_t weight_before[2];  // Of the rows that match the prefix and sort before the one sought.
  double share_of_second;
};

Targets TargetsFor(int64_t leaf_weight, const QuantileRequest& request) {
  if (request.row_weight == 0) {
    const double share = request.quantile * static_cast<double>(leaf_weight);
    const auto reaching = static_cast<int64_t>(std::ceil(share)) - 1;
    const auto exceeding = static_cast<int64_t>(share);
    return {{std::min(reaching, leaf_weight - 1), std::min(exceeding, leaf_weight - 1)}, 0.5};
  }
  const int64_t last = leaf_weight / request.row_weight - 1;
  const double position = request.quantile * static_cast<double>(last);
  const auto first = static_cast<int64_t>(position);
  return {{first * request.row_weight, std::min(first + 1, last) * request.row_weight},
          position - static_cast<double>(first)};
}

}  // namespace

absl::StatusOr<std::vector<double>> FindLeafQuantiles(const MeshDevice& device,
                                                      const QuantileRequest& request) {
  std::vector<KeyPrefixes> prefixes(request.leaves);
  std::vector<Targets> targets(request.leaves);
  for (int known = 0; known < 4; ++known) {
    device.kernels.CountResiduals(request.parts, prefixes, known, request.counts);
    MUSTER_ASSIGN_OR_RETURN(const KeyCounts* counts,
                            device.SumOverRowBlocks(request.counts, request.leaves));
    for (int leaf = 0; leaf < request.leaves; ++leaf) {
      const auto& weights = counts[leaf].weights;
      if (known == 0)
        targets[leaf] = TargetsFor(std::reduce(weights[0], weights[0] + 256), request);
      for (int which = 0; which < 2; ++which) {
        int64_t& before = targets[leaf].weight_before[which];
        int byte = 0;
        while (byte < 255 && before >= weights[which][byte]) before -= weights[which][byte++];
        prefixes[leaf].keys[which] = prefixes[leaf].keys[which] << 8 | byte;
      }
    }
  }
  std::vector<double> quantiles;
  for (int leaf = 0; leaf < request.leaves; ++leaf) {
    const double first = ResidualOf(prefixes[leaf].keys[0]);
    const double second = ResidualOf(prefixes[leaf].keys[1]);
    quantiles.push_back(first + (second - first) * targets[leaf].share_of_second);
    if (!std::isfinite(quantiles.back())) {
      return absl::OutOfRangeError("a residual exceeds 3e38: rescale the labels");
    }
  }
  return quantiles;
}

}  // namespace muster
