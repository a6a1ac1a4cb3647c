#include "worker/tree/ranking.h"

#include <algorithm>
#include <functional>

namespace muster {

double IdealGain(std::span<const double> labels, int positions) {
  std::vector<double> best(std::min<size_t>(labels.size(), positions));
  std::ranges::partial_sort_copy(labels, best, std::greater());
  double gain = 0;
  for (int i = 0; i < std::ssize(best); ++i) gain += RelevanceGain(best[i]) * PositionDiscount(i);
  return gain;
}

RankingTables::RankingTables(const Shard& shard, const Loss& loss) {
  for (size_t query = 0; query + 1 < shard.query_starts.size(); ++query) {
    const uint32_t first = shard.query_starts[query];
    const auto labels =
        std::span(shard.labels).subspan(first, shard.query_starts[query + 1] - first);
    const double ideal = IdealGain(labels, loss.lambdarank_truncation_level);
    inverse_ideal_gains.push_back(ideal > 0 ? 1 / ideal : 0);
    while (discounts.size() < labels.size()) {
      discounts.push_back(PositionDiscount(static_cast<int>(discounts.size())));
    }
  }
}

}  // namespace muster
