#include "worker/tree/cpu/rows/gradients.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <vector>

#include "common/status.h"
#include "worker/simd/vectorize.h"
#include "worker/tree/cpu/rows/ranked_query.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

constexpr int kBlockRows = 512;
constexpr int kTaskRows = 8 * kBlockRows;

struct Block {
  int rows;
  const double* scores;
  const double* shifts;
  const double* labels;
  const double* weights;
  int64_t* words;
  uint8_t* gradient_exponents;
  uint8_t* hessian_exponents;
};

// Runs the loop that was compiled for the loss's objective: each is vectorised by itself.
template <Objective... kObjectives>
[[gnu::always_inline]] inline void DifferentiateAs(const Loss loss, int output, const Block block) {
  const auto loop = [&](auto objective) __attribute__((always_inline)) {
    // With bytes among its outputs, the loop takes many vectors a step. Their long chains of
    // arithmetic then overlap.
    MUSTER_INDEPENDENT_ITERATIONS
    for (int i = 0; i < block.rows; ++i) {
      const double shift = objective == Objective::kMulticlass ? block.shifts[i] : 0;
      const Derivatives row = Differentiate(
          objective, loss, output, {block.scores[i] - shift, block.labels[i], block.weights[i]});
      block.words[i] = ToWord(row);
      block.gradient_exponents[i] = ExponentOf(row.gradient);
      block.hessian_exponents[i] = ExponentOf(row.hessian);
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
  for (int64_t& word : words) word = Pack(FromWord(word), scale);
}

MUSTER_VECTORIZED void QuantizeWide(std::span<const int64_t> words, FixedPointScale scale,
                                    GradientSum* out) {
  for (size_t i = 0; i < words.size(); ++i) {
    const GradientSum value = Quantize(FromWord(words[i]), scale);
    out[i].gradient = value.gradient;
    out[i].hessian = value.hessian;
  }
}

MUSTER_VECTORIZED void ReadExponents(std::span<const int64_t> words, uint8_t* __restrict gradient,
                                     uint8_t* __restrict hessian) {
  for (size_t i = 0; i < words.size(); ++i) {
    gradient[i] = ExponentOf(FromWord(words[i]).gradient);
    hessian[i] = ExponentOf(FromWord(words[i]).hessian);
  }
}

// Rows share a few exponents, so a pass of vector comparisons for each beats counting row by row.
// The exponents are padded with zeros to whole vectors.
MUSTER_VECTORIZED void Tally(const uint8_t* exponents, int rows, int64_t* counts) {
  constexpr int kLanes = 64;
  static_assert(kTaskRows % kLanes == 0 && kTaskRows / kLanes <= UINT8_MAX);
  const int padded = (rows + kLanes - 1) / kLanes * kLanes;
  uint8_t below_lowest = UINT8_MAX;  // Zero wraps round, and is counted last.
  uint8_t highest = 0;
  for (int i = 0; i < padded; ++i) {
    below_lowest = std::min<uint8_t>(below_lowest, exponents[i] - 1);
    highest = std::max(highest, exponents[i]);
  }
  for (uint8_t exponent = highest; exponent > below_lowest; --exponent) {
    uint8_t lanes[kLanes] = {};
    for (int first = 0; first < padded; first += kLanes) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) lanes[i] += exponents[first + i] == exponent ? 1 : 0;
    }
    const int count =
        std::accumulate(lanes, lanes + kLanes, uint16_t{0},
                        [](uint16_t sum, uint8_t lane) -> uint16_t { return sum + lane; });
    counts[exponent] += count;
    rows -= count;
  }
  counts[0] += rows;
}

}  // namespace

absl::StatusOr<RowGradients> RowGradients::Create(const KernelInputs& inputs) {
  RowGradients gradients(inputs);
  const size_t rows = inputs.rows.num_rows;
  MUSTER_ASSIGN_OR_RETURN(gradients.shifts_, LargeBuffer::Allocate(rows * sizeof(double)));
  MUSTER_ASSIGN_OR_RETURN(
      gradients.words_, LargeBuffer::Allocate(std::min(inputs.loss.outputs, kOutputsAtOnce) * rows *
                                              sizeof(int64_t)));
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

void RowGradients::DifferentiateRows(int output, const double* scores, int64_t first, int rows,
                                     ExponentCounts& counts) {
  static const std::vector<double> ones(kBlockRows, 1);
  const Loss& loss = inputs_.loss;
  const size_t stride = inputs_.rows.num_rows;
  int64_t* const words = group_[output % kOutputsAtOnce].words;
  alignas(64) uint8_t gradient_exponents[kTaskRows] = {};
  alignas(64) uint8_t hessian_exponents[kTaskRows] = {};
  if (loss.objective == Objective::kLambdarank) {
    ReadExponents(std::span(words + first, rows), gradient_exponents, hessian_exponents);
  } else {
    for (int done = 0; done < rows; done += kBlockRows) {
      const int64_t row = first + done;
      const int count = std::min(kBlockRows, rows - done);
      double* shifts = shifts_.as<double>() + row;
      if (loss.objective == Objective::kMulticlass && output == 0) {
        ShiftBlock(scores + row, stride, loss.outputs, count, shifts);
      }
      DifferentiateBlock(loss, output,
                         {count, scores + output * stride + row, shifts, &inputs_.rows.labels[row],
                          inputs_.weights.empty() ? ones.data() : &inputs_.weights[row],
                          words + row, gradient_exponents + done, hessian_exponents + done});
    }
  }
  Tally(gradient_exponents, rows, counts.gradient);
  Tally(hessian_exponents, rows, counts.hessian);
}

void RowGradients::ComputeGroup(int first_output, const double* scores) {
  const int64_t rows = inputs_.rows.num_rows;
  const int outputs = std::min(kOutputsAtOnce, inputs_.loss.outputs - first_output);
  group_.clear();
  for (int k = 0; k < outputs; ++k) group_.push_back({words_.as<int64_t>() + k * rows});
  if (inputs_.loss.objective == Objective::kLambdarank) DifferentiateQueries(scores);
  std::vector<ExponentCounts> counts(static_cast<size_t>(ThreadCount()) * outputs);
  ParallelRanges(rows, kTaskRows, [&](int64_t begin, int64_t end, int thread) {
    for (int k = 0; k < outputs; ++k) {
      DifferentiateRows(first_output + k, scores, begin, end - begin, counts[thread * outputs + k]);
    }
  });
  for (size_t i = 0; i < counts.size(); ++i) {
    ExponentCounts& total = group_[i % outputs].exponents;
    for (int e = 0; e < kExponents; ++e) {
      total.gradient[e] += counts[i].gradient[e];
      total.hessian[e] += counts[i].hessian[e];
    }
  }
}

const ExponentCounts& RowGradients::Compute(int output, const double* scores) {
  if (output % kOutputsAtOnce == 0) ComputeGroup(output, scores);
  return group_[output % kOutputsAtOnce].exponents;
}

RowValues RowGradients::Quantize(int output, const FixedPointScale& scale) {
  int64_t* const words = group_[output % kOutputsAtOnce].words;
  ParallelRanges(inputs_.rows.num_rows, kTaskRows, [&](int64_t begin, int64_t end, int /*thread*/) {
    const std::span some(words + begin, end - begin);
    if (scale.narrow) return PackInPlace(some, scale);
    QuantizeWide(some, scale, wide_.as<GradientSum>() + begin);
  });
  if (scale.narrow) return {.packed = words};
  return {.wide = wide_.as<GradientSum>()};
}

}  // namespace muster
