#include "worker/tree/cpu/gradients.h"

#include <algorithm>
#include <array>
#include <vector>

#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

constexpr int kBlockRows = 512;

MUSTER_VECTORIZED void DifferentiateBlock(Objective objective, const double* scores,
                                          const double* labels, const double* weights, int rows,
                                          Derivatives* out) {
  for (int i = 0; i < rows; ++i) {
    const Derivatives row = Differentiate(objective, scores[i], labels[i], weights[i]);
    out[i].gradient = row.gradient;
    out[i].hessian = row.hessian;
  }
}

// Neighbouring rows mostly share an exponent. They take turns among several tallies, so that one
// increment need not wait for the last.
class alignas(64) ExponentTally {
 public:
  void Count(const Derivatives* rows, int count) {
    for (int i = 0; i < count; ++i) {
      ++gradient_[ExponentOf(rows[i].gradient)][i % kTurns];
      ++hessian_[ExponentOf(rows[i].hessian)][i % kTurns];
    }
  }

  void AddTo(ExponentCounts& counts) const {
    for (int e = 0; e < kExponents; ++e) {
      for (const uint32_t count : gradient_[e]) counts.gradient[e] += count;
      for (const uint32_t count : hessian_[e]) counts.hessian[e] += count;
    }
  }

 private:
  static constexpr unsigned kTurns = 4;
  uint32_t gradient_[kExponents][kTurns] = {};
  uint32_t hessian_[kExponents][kTurns] = {};
};

}  // namespace

ExponentCounts DifferentiateRows(Objective objective, const Shard& shard, const double* scores,
                                 Derivatives* out) {
  std::array<double, kBlockRows> ones;
  ones.fill(1);
  std::vector<ExponentTally> tallies(ThreadCount());
  ParallelRanges(shard.num_rows, 32 * kBlockRows, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t row = begin; row < end; row += kBlockRows) {
      const auto rows = static_cast<int>(std::min<int64_t>(kBlockRows, end - row));
      const double* weights = shard.weights.empty() ? ones.data() : &shard.weights[row];
      DifferentiateBlock(objective, scores + row, &shard.labels[row], weights, rows, out + row);
      tallies[thread].Count(out + row, rows);
    }
  });
  ExponentCounts counts{};
  for (const ExponentTally& tally : tallies) tally.AddTo(counts);
  return counts;
}

}  // namespace muster
