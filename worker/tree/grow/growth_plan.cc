#include "worker/tree/grow/growth_plan.h"

#include <algorithm>

#include "worker/tree/kernels.h"

namespace muster {
namespace {

constexpr double kDefaultPoolMib = 1024;

}  // namespace

GrowthPlan::GrowthPlan(const TrainParams& params, size_t block_entries, int owners,
                       int64_t spare_bytes) {
  // An expanded node needs two blocks of the pool and, between row blocks, room to exchange
  // them: on a CPU one block for each owner as it is built, sent and received. A GPU needs no more.
  const int exchange_blocks = owners > 1 ? 3 * owners : 0;
  const double mib =
      params.histogram_pool_size.value_or(std::max(kDefaultPoolMib, spare_bytes / 0x1p20));
  const double affordable = mib * 0x1p20 / (block_entries * sizeof(GradientSum));
  const auto budget = static_cast<int>(affordable < 0 ? 0x1p30 : std::min(affordable, 0x1p30));
  max_width = std::clamp(budget / (4 + 2 * exchange_blocks), 1,
                         std::min(kMaxRoundWidth, params.num_leaves / 2));
  pool_blocks = std::clamp(budget - max_width * exchange_blocks, 2 * max_width,
                           params.num_leaves + max_width);
  total_blocks = pool_blocks + int64_t{max_width} * exchange_blocks;
}

}  // namespace muster
