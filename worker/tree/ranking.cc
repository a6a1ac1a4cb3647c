#include "worker/tree/ranking.h"

#include <algorithm>
#include <functional>
#include <span>

namespace muster {
namespace {

double IdealGain(std::span<const double> labels, int positions) {
  std::vector<double> best(std::min<size_t>(labels.size(), positions));
  std::ranges::partial_sort_copy(labels, best, std::greater());
  double gain = 0;
  for (int i = 0; i < std::ssize(best); ++i) gain += RelevanceGain(best[i]) * PositionDiscount(i);
  return gain;
}

}  // namespace

uint32_t LongestQuery(const Shard& shard) {
  const std::vector<uint32_t>& starts = shard.query_starts;
  uint32_t longest = 0;
  for (size_t query = 0; query + 1 < starts.size(); ++query) {
    longest = std::max(longest, starts[query + 1] - starts[query]);
  }
  return longest;
}

std::vector<double> IdealGains(const Shard& shard, int positions) {
  const std::vector<uint32_t>& starts = shard.query_starts;
  std::vector<double> gains;
  for (size_t query = 0; query + 1 < starts.size(); ++query) {
    const auto labels = std::span(shard.labels).first(starts[query + 1]).subspan(starts[query]);
    gains.push_back(IdealGain(labels, positions));
  }
  return gains;
}

RankingTables::RankingTables(const Shard& shard, const Loss& loss)
    : inverse_ideal_gains(IdealGains(shard, loss.lambdarank_truncation_level)) {
  for (double& gain : inverse_ideal_gains) gain = gain > 0 ? 1 / gain : 0;
  for (uint32_t position = 0, longest = LongestQuery(shard); position < longest; ++position) {
    discounts.push_back(PositionDiscount(static_cast<int>(position)));
  }
}

}  // namespace muster
