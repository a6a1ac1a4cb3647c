#include "worker/tree/cpu/gradients.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

constexpr int kBlockRows = 512;
constexpr int kTaskRows = 32 * kBlockRows;

[[gnu::always_inline]] inline int64_t ToWord(Derivatives row) {
  return int64_t{std::bit_cast<int32_t>(row.gradient)} << 32 | std::bit_cast<uint32_t>(row.hessian);
}
[[gnu::always_inline]] inline Derivatives FromWord(int64_t word) {
  return {std::bit_cast<float>(static_cast<int32_t>(word >> 32)),
          std::bit_cast<float>(static_cast<int32_t>(word))};
}

MUSTER_VECTORIZED void DifferentiateBlock(Objective objective, const double* scores,
                                          const double* labels, const double* weights, int rows,
                                          int64_t* words) {
  for (int i = 0; i < rows; ++i) {
    words[i] = ToWord(Differentiate(objective, scores[i], labels[i], weights[i]));
  }
}

MUSTER_VECTORIZED void PackInPlace(std::span<int64_t> words, FixedPointScale scale) {
  for (int64_t& word : words) {
    const Derivatives row = FromWord(word);
    word = (int64_t{QuantizeGradient<int32_t>(row.gradient, scale.gradient)} << 32) +
           QuantizeHessian<int32_t>(row.hessian, scale.hessian);
  }
}

MUSTER_VECTORIZED void QuantizeWide(std::span<const int64_t> words, FixedPointScale scale,
                                    GradientSum* out) {
  for (size_t i = 0; i < words.size(); ++i) {
    const GradientSum value = Quantize(FromWord(words[i]), scale);
    out[i].gradient = value.gradient;
    out[i].hessian = value.hessian;
  }
}

// Neighbouring rows mostly share an exponent. They take turns among several tallies, so that one
// increment need not wait for the last.
class alignas(64) ExponentTally {
 public:
  void Count(const int64_t* words, int count) {
    for (int i = 0; i < count; ++i) {
      ++gradient_[ExponentOf(FromWord(words[i]).gradient)][i % kTurns];
      ++hessian_[ExponentOf(FromWord(words[i]).hessian)][i % kTurns];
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

absl::StatusOr<RowGradients> RowGradients::Create(const Shard& shard) {
  RowGradients gradients(shard);
  MUSTER_ASSIGN_OR_RETURN(gradients.words_,
                          LargeBuffer::Allocate(shard.num_rows * sizeof(int64_t)));
  MUSTER_ASSIGN_OR_RETURN(gradients.wide_,
                          LargeBuffer::Allocate(shard.num_rows * sizeof(GradientSum)));
  return gradients;
}

ExponentCounts RowGradients::Compute(Objective objective, const double* scores) {
  std::array<double, kBlockRows> ones;
  ones.fill(1);
  std::vector<ExponentTally> tallies(ThreadCount());
  ParallelRanges(shard_.num_rows, kTaskRows, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t row = begin; row < end; row += kBlockRows) {
      const auto rows = static_cast<int>(std::min<int64_t>(kBlockRows, end - row));
      const double* weights = shard_.weights.empty() ? ones.data() : &shard_.weights[row];
      int64_t* words = words_.as<int64_t>() + row;
      DifferentiateBlock(objective, scores + row, &shard_.labels[row], weights, rows, words);
      tallies[thread].Count(words, rows);
    }
  });
  ExponentCounts counts{};
  for (const ExponentTally& tally : tallies) tally.AddTo(counts);
  return counts;
}

RowValues RowGradients::Quantize(const FixedPointScale& scale) {
  ParallelRanges(shard_.num_rows, kTaskRows, [&](int64_t begin, int64_t end, int /*thread*/) {
    const std::span words(words_.as<int64_t>() + begin, end - begin);
    if (scale.narrow) return PackInPlace(words, scale);
    QuantizeWide(words, scale, wide_.as<GradientSum>() + begin);
  });
  if (scale.narrow) return {.packed = words_.as<PackedSum>()};
  return {.wide = wide_.as<GradientSum>()};
}

}  // namespace muster
