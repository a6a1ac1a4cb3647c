#include "worker/tree/cuda/cuda_scored_rows.h"

#include <array>
#include <map>

#include "common/status.h"
#include "worker/tree/cuda/device_rows.h"

namespace muster {
namespace {

class CudaScoredRows final : public ScoredRows {
 public:
  CudaScoredRows(const EvaluatedSet& set, std::span<const FeatureBins> features, const Loss& loss,
                 GpuArrays& arrays, GpuQueue& queue)
      : set_(set), queue_(queue), rows_(set.shard, set.shard.weights, features, loss, arrays) {
    if (!set.ideal_gains.empty()) {
      query_starts_ = arrays.Place(set.shard.query_starts);
      query_weights_ = arrays.Place(set.query_weights);
      ordered_labels_ = arrays.New<double>(rows_.count());
      for (const auto& [positions, gains] : set.ideal_gains) {
        ideal_gains_[positions] = arrays.Place(gains);
      }
    }
    if (!set.negatives_by_rank.empty()) {
      const auto count = static_cast<uint32_t>(set.negative_units.size());
      positives_ = arrays.Place(set.positives);
      negatives_ = arrays.Place(set.negatives);
      all_keys_ = arrays.New<uint64_t>(count);
      own_keys_ =
          set.mesh.world.size() > 1 ? arrays.New<uint64_t>(set.negatives.size()) : all_keys_;
      const size_t scratch_bytes = queue.gpu().SortScratchBytes(count);
      sort_ = {count,
               all_keys_,
               arrays.Place(set.negative_units),
               arrays.New<uint64_t>(count),
               arrays.New<int64_t>(count),
               arrays.New<std::byte>(scratch_bytes),
               scratch_bytes};
    }
    queue.ReserveDownload(sizeof(ExactSum));
  }

  void AddTree(int output, const BinnedTree& tree) override {
    rows_.AddTree(output, tree, {nullptr, rows_.count()}, queue_);
  }

  absl::StatusOr<ExactSum> SumTerms(Metric metric) override {
    if (metric.kind == Metric::Kind::kAuc) {
      MUSTER_RETURN_IF_ERROR(SortNegatives());
      return Sum(PositiveTerm{rows_.view(), positives_, sort_.count, sort_.sorted_keys,
                              sort_.running_weights},
                 set_.positives.size());
    }
    if (metric.kind == Metric::Kind::kNdcg) {
      const size_t queries = set_.query_weights.size();
      queue_.Launch(OrderLabelsKernel{rows_.view(), query_starts_,
                                      static_cast<uint32_t>(metric.positions), ordered_labels_},
                    queries);
      return Sum(QueryTerm{query_starts_, ordered_labels_, ideal_gains_.at(metric.positions),
                           query_weights_, metric.positions},
                 queries);
    }
    return Sum(RowTerm{rows_.view(), metric.kind}, rows_.count());
  }

 private:
  absl::Status SortNegatives() {
    const auto own = static_cast<uint32_t>(set_.negatives.size());
    queue_.LaunchFor(ScoreKeysKernel{rows_.view().scores, negatives_, own, own_keys_}, own);
    if (set_.mesh.world.size() > 1) {
      MUSTER_ASSIGN_OR_RETURN(Stream stream, queue_.StreamForCollective(/*side=*/false));
      MUSTER_RETURN_IF_ERROR(set_.mesh.world.AllGather(own_keys_, all_keys_, set_.negatives_by_rank,
                                                       DataType::kUint64, stream));
      // The sort may have to load its kernels, and that would wait where no abort reaches it.
      MUSTER_RETURN_IF_ERROR(queue_.Wait().status());
    }
    queue_.Flush();
    MUSTER_RETURN_IF_ERROR(queue_.status());
    queue_.gpu().Sort(sort_);
    return absl::OkStatus();
  }

  template <typename Term>
  absl::StatusOr<ExactSum> Sum(const Term& term, uint32_t count) {
    queue_.StartBatch();
    ExactSum* sum = queue_.Send(std::array<ExactSum, 1>());
    queue_.LaunchFor(SumKernel<Term>{term, count, sum}, count);
    MUSTER_ASSIGN_OR_RETURN(const std::byte* result, queue_.Wait({{sum, sizeof(ExactSum)}}));
    return *reinterpret_cast<const ExactSum*>(result);
  }

  const EvaluatedSet& set_;
  GpuQueue& queue_;
  DeviceRows rows_;

  // For NDCG.
  const uint32_t* query_starts_ = nullptr;
  const double* query_weights_ = nullptr;
  double* ordered_labels_ = nullptr;
  std::map<int, const double*> ideal_gains_;

  // For AUC.
  const uint32_t* positives_ = nullptr;
  const uint32_t* negatives_ = nullptr;
  uint64_t* own_keys_ = nullptr;
  uint64_t* all_keys_ = nullptr;
  WeightedSort sort_{};
};

}  // namespace

std::unique_ptr<ScoredRows> MakeCudaScoredRows(const EvaluatedSet& set,
                                               std::span<const FeatureBins> features,
                                               const Loss& loss, GpuArrays& arrays,
                                               GpuQueue& queue) {
  return std::make_unique<CudaScoredRows>(set, features, loss, arrays, queue);
}

}  // namespace muster
