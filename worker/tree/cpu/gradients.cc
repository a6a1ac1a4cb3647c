#include "worker/tree/cpu/gradients.h"

#include <algorithm>
#include <type_traits>
#include <vector>

#include "common/status.h"
#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/ranked_query.h"
#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

constexpr int kBlockRows = 512;
constexpr int kTaskRows = 8 * kBlockRows;

[[gnu::always_inline]] inline int64_t ToWord(Derivatives row) {
  return int64_t{std::bit_cast<int32_t>(row.gradient)} << 32 | std::bit_cast<uint32_t>(row.hessian);
}
[[gnu::always_inline]] inline Derivatives FromWord(int64_t word) {
  return {std::bit_cast<float>(static_cast<int32_t>(word >> 32)),
          std::bit_cast<float>(static_cast<int32_t>(word))};
}

struct Block {
  int rows;
  const double* scores;
  const double* shifts;
  const double* labels;
  const double* weights;
  int64_t* words;
};

// Runs the loop that was compiled for the loss's objective: each is vectorised by itself.
template <Objective... kObjectives>
[[gnu::always_inline]] inline void DifferentiateAs(const Loss loss, int output, const Block block) {
  const auto loop = [&](auto objective) __attribute__((always_inline)) {
    for (int i = 0; i < block.rows; ++i) {
      const double shift = objective == Objective::kMulticlass ? block.shifts[i] : 0;
      block.words[i] = ToWord(Differentiate(
          objective, loss, output, {block.scores[i] - shift, block.labels[i], block.weights[i]}));
    }
  };
  ((loss.objective == kObjectives ? loop(std::integral_constant<Objective, kObjectives>())
                                  : void()),
   ...);
}

MUSTER_VECTORIZED void DifferentiateBlock(const Loss& loss, int output, const Block& block) {
  using enum Objective;
  DifferentiateAs<kRegression, kL1, kQuantile, kHuber, kPoisson, kGamma, kTweedie, kBinary,
                  kCrossEntropy, kMulticlass>(loss, output, block);
}

MUSTER_VECTORIZED void ShiftBlock(const double* scores, size_t stride, int outputs, int rows,
                                  double* shifts) {
  SoftmaxShift<kBlockRows>(scores, stride, outputs, rows, shifts);
}

MUSTER_VECTORIZED void RankQuery(const Loss loss, const RankedQuery query, int64_t* words) {
  DifferentiateQuery(loss, query, [words](int row, Derivatives d) { words[row] = ToWord(d); });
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

absl::StatusOr<RowGradients> RowGradients::Create(const KernelInputs& inputs) {
  RowGradients gradients(inputs);
  const size_t rows = inputs.rows.num_rows;
  MUSTER_ASSIGN_OR_RETURN(gradients.shifts_, LargeBuffer::Allocate(rows * sizeof(double)));
  MUSTER_ASSIGN_OR_RETURN(gradients.words_, LargeBuffer::Allocate(rows * sizeof(int64_t)));
  MUSTER_ASSIGN_OR_RETURN(gradients.wide_, LargeBuffer::Allocate(rows * sizeof(GradientSum)));
  return gradients;
}

void RowGradients::DifferentiateQueries(const double* scores) {
  const Shard& shard = inputs_.rows;
  const int64_t queries = std::ssize(ranking_.inverse_ideal_gains);
  ParallelRanges(queries, 32, [&](int64_t begin, int64_t end, int /*thread*/) {
    std::vector<double> scratch;
    for (int64_t query = begin; query < end; ++query) {
      const uint32_t first = shard.query_starts[query];
      const auto rows = static_cast<int>(shard.query_starts[query + 1] - first);
      scratch.resize(RankedQuery::kScratchPerRow * rows);
      RankQuery(inputs_.loss,
                {rows, scores + first, &shard.labels[first],
                 inputs_.weights.empty() ? nullptr : &inputs_.weights[first],
                 ranking_.discounts.data(), ranking_.inverse_ideal_gains[query], scratch.data()},
                words_.as<int64_t>() + first);
    }
  });
}

void RowGradients::DifferentiateRows(int output, const double* scores, int64_t first, int rows) {
  static const std::vector<double> ones(kBlockRows, 1);
  const Loss& loss = inputs_.loss;
  const size_t stride = inputs_.rows.num_rows;
  double* shifts = shifts_.as<double>() + first;
  if (loss.objective == Objective::kMulticlass && output == 0) {
    ShiftBlock(scores + first, stride, loss.outputs, rows, shifts);
  }
  DifferentiateBlock(loss, output,
                     {rows, scores + output * stride + first, shifts, &inputs_.rows.labels[first],
                      inputs_.weights.empty() ? ones.data() : &inputs_.weights[first],
                      words_.as<int64_t>() + first});
}

ExponentCounts RowGradients::Compute(int output, const double* scores) {
  const bool ranks = inputs_.loss.objective == Objective::kLambdarank;
  if (ranks) DifferentiateQueries(scores);
  std::vector<ExponentTally> tallies(ThreadCount());
  ParallelRanges(inputs_.rows.num_rows, kTaskRows, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t row = begin; row < end; row += kBlockRows) {
      const auto rows = static_cast<int>(std::min<int64_t>(kBlockRows, end - row));
      if (!ranks) DifferentiateRows(output, scores, row, rows);
      tallies[thread].Count(words_.as<int64_t>() + row, rows);
    }
  });
  ExponentCounts counts{};
  for (const ExponentTally& tally : tallies) tally.AddTo(counts);
  return counts;
}

RowValues RowGradients::Quantize(const FixedPointScale& scale) {
  ParallelRanges(inputs_.rows.num_rows, kTaskRows, [&](int64_t begin, int64_t end, int /*thread*/) {
    const std::span words(words_.as<int64_t>() + begin, end - begin);
    if (scale.narrow) return PackInPlace(words, scale);
    QuantizeWide(words, scale, wide_.as<GradientSum>() + begin);
  });
  if (scale.narrow) return {.packed = words_.as<PackedSum>()};
  return {.wide = wide_.as<GradientSum>()};
}

}  // namespace muster
