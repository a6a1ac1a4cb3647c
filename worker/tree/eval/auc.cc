#include "worker/tree/eval/auc.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include <hwy/contrib/sort/vqsort.h>

#include "common/status.h"

namespace muster {
namespace {

double WeightOf(const Shard& shard, int64_t row) {
  return shard.weights.empty() ? 1 : shard.weights[row];
}

// An integer that sorts as the double does.
uint64_t SortKey(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
}

absl::StatusOr<std::vector<double>> GatherRows(std::span<const double> own,
                                               std::span<const size_t> shard_rows,
                                               Communicator& ranks) {
  std::vector<double> all(std::reduce(shard_rows.begin(), shard_rows.end()));
  MUSTER_RETURN_IF_ERROR(
      ranks.AllGather(own.data(), all.data(), shard_rows, DataType::kFloat64, nullptr));
  return all;
}

}  // namespace

absl::StatusOr<Auc> Auc::Create(const Shard& shard, Communicator& ranks) {
  Auc auc;
  const size_t rows = shard.num_rows;
  auc.shard_rows_.resize(ranks.size());
  MUSTER_RETURN_IF_ERROR(ranks.AllGather(&rows, auc.shard_rows_.data(),
                                         std::vector<size_t>(ranks.size(), 1), DataType::kUint64,
                                         nullptr));
  std::vector<double> own(rows);
  for (int64_t row = 0; row < shard.num_rows; ++row) {
    own[row] = shard.labels[row] > 0 ? WeightOf(shard, row) : -WeightOf(shard, row);
  }
  MUSTER_ASSIGN_OR_RETURN(auc.signed_weights_, GatherRows(own, auc.shard_rows_, ranks));
  return auc;
}

absl::StatusOr<double> Auc::Evaluate(std::span<const double> scores, Communicator& ranks) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<double> all, GatherRows(scores, shard_rows_, ranks));
  // Sorting by score and then weight fixes the order of the additions below.
  std::vector<hwy::uint128_t> rows(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    rows[i] = {.lo = std::bit_cast<uint64_t>(signed_weights_[i]), .hi = SortKey(all[i])};
  }
  hwy::Sorter()(rows.data(), rows.size(), hwy::SortAscending());

  double positives = 0;
  double negatives = 0;
  double ordered_pairs = 0;
  for (size_t i = 0; i < rows.size();) {
    double tied_positives = 0;
    double tied_negatives = 0;
    for (const uint64_t score = rows[i].hi; i < rows.size() && rows[i].hi == score; ++i) {
      const auto weight = std::bit_cast<double>(rows[i].lo);
      tied_positives += std::max(weight, 0.0);
      tied_negatives += std::max(-weight, 0.0);
    }
    ordered_pairs += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return positives > 0 && negatives > 0 ? ordered_pairs / (positives * negatives) : 1;
}

}  // namespace muster
