#include "worker/tree/cpu/cpu_scored_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "common/status.h"
#include "worker/simd/sort.h"
#include "worker/tree/cpu/rows/row_partition.h"
#include "worker/tree/eval/metric_terms.h"
#include "worker/tree/eval/parallel_sum.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

constexpr int kKeysAtOnce = 4;

// The first of the sorted `keys` that is not below `limit`. They end in kKeysAtOnce that are not.
const WideKey* SkipBelow(const WideKey* keys, uint64_t limit) {
  for (int below = kKeysAtOnce; below == kKeysAtOnce; keys += below) {
    below = 0;  // Counting spares a branch that no processor can predict.
    for (int i = 0; i < kKeysAtOnce; ++i) below += keys[i].hi < limit ? 1 : 0;
  }
  return keys;
}

class CpuScoredRows final : public ScoredRows {
 public:
  CpuScoredRows(const EvaluatedSet& set, std::span<const FeatureBins> features, const Loss& loss)
      : set_(set), partition_(set.shard, features), scores_(set.shard.initial_scores) {
    const Shard& shard = set.shard;
    scores_.resize(shard.num_rows * loss.outputs);
    rows_ = {loss, static_cast<size_t>(shard.num_rows), scores_.data(), shard.labels.data(),
             shard.weights.empty() ? nullptr : shard.weights.data()};
  }

  void AddTree(int output, const BinnedTree& tree) override {
    partition_.Reset();
    partition_.AddTree(tree, scores_.data() + output * rows_.rows);
  }

  absl::StatusOr<ExactSum> SumTerms(Metric metric) override {
    if (metric.kind == Metric::Kind::kAuc) return SumPairs();
    if (metric.kind == Metric::Kind::kNdcg) return SumQueries(metric.positions);
    return ParallelSum(set_.shard.num_rows, [&](int64_t first, std::span<double> terms) {
      rows_.Terms<kTermsAtOnce>(metric.kind, first, static_cast<int>(terms.size()), terms.data());
    });
  }

 private:
  ExactSum SumQueries(int positions) const {
    const std::vector<uint32_t>& starts = set_.shard.query_starts;
    const std::vector<double>& ideal_gains = set_.ideal_gains.at(positions);
    return ParallelSum(std::ssize(ideal_gains), [&](int64_t query, std::span<double> terms) {
      std::vector<uint32_t> order;
      for (double& term : terms) {
        order.resize(starts[query + 1] - starts[query]);
        std::iota(order.begin(), order.end(), starts[query]);
        const auto shown = std::min<int>(positions, order.size());
        std::ranges::partial_sort(order, order.begin() + shown, [&](uint32_t a, uint32_t b) {
          return scores_[a] > scores_[b] || (scores_[a] == scores_[b] && a < b);
        });
        term = set_.query_weights[query] *
               Ndcg(shown, ideal_gains[query], [&](int i) { return rows_.labels[order[i]]; });
        ++query;
      }
    });
  }

  absl::StatusOr<ExactSum> SumPairs() const {
    std::vector<uint64_t> own;
    own.reserve(set_.negatives.size());
    for (const uint32_t row : set_.negatives) own.push_back(SortKey(scores_[row]));
    std::vector<uint64_t> keys(set_.negative_units.size());
    MUSTER_RETURN_IF_ERROR(set_.mesh.host_world.AllGather(
        own.data(), keys.data(), set_.negatives_by_rank, DataType::kUint64, nullptr));

    // The high word is the key. The low one is a negative's units, or a positive's row.
    std::vector<WideKey> classes[2];
    ParallelFor(2, [&](int64_t positive, int /*thread*/) {
      std::vector<WideKey>& rows = classes[positive];
      rows.resize(positive != 0 ? set_.positives.size() : keys.size());
      for (size_t i = 0; i < rows.size(); ++i) {
        rows[i].lo = positive != 0 ? set_.positives[i] : set_.negative_units[i];
        rows[i].hi = positive != 0 ? SortKey(scores_[rows[i].lo]) : keys[i];
      }
      VectorSort(rows);
    });

    // A negative's low word becomes the units of those before it.
    std::vector<WideKey>& negatives = classes[0];
    negatives.resize(negatives.size() + kKeysAtOnce, {.lo = 0, .hi = UINT64_MAX});
    uint64_t units = 0;
    for (WideKey& negative : negatives) units += std::exchange(negative.lo, units);
    return ParallelSum(std::ssize(classes[1]), [&](int64_t first, std::span<double> terms) {
      const WideKey* positive = &classes[1][first];
      const WideKey* not_less =
          &*std::ranges::lower_bound(negatives, positive->hi, {}, &WideKey::hi);
      const WideKey* greater = not_less;
      for (double& term : terms) {
        not_less = SkipBelow(not_less, positive->hi);
        greater = std::max(greater, not_less);
        if (greater->hi == positive->hi) {
          greater = &*std::ranges::upper_bound(negatives.begin(), negatives.end() - 1, positive->hi,
                                               {}, &WideKey::hi);
        }
        term = rows_.WeightOf(positive->lo) * PairsWon(not_less->lo, greater->lo);
        ++positive;
      }
    });
  }

  const EvaluatedSet& set_;
  RowPartition partition_;
  std::vector<double> scores_;
  RowScores rows_{};
};

}  // namespace

std::unique_ptr<ScoredRows> MakeCpuScoredRows(const EvaluatedSet& set,
                                              std::span<const FeatureBins> features,
                                              const Loss& loss) {
  return std::make_unique<CpuScoredRows>(set, features, loss);
}

}  // namespace muster
