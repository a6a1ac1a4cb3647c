#include "worker/tree/cpu/histograms/roots_of_classes.h"

#include <algorithm>
#include <array>

#include "worker/simd/vectorize.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

constexpr int kClasses = RowGradients::kOutputsAtOnce;
// A run's values stay in the second-level cache, and a strip's table mostly in the first.
constexpr int64_t kRunRows = 1 << 13;
constexpr int kStripWidth = 7;
constexpr int64_t kChunkRows = 256;  // Whose magnitudes are added up together.
constexpr int kRowsAhead = 64;

using Group = RootsOfClasses::Group;
using GroupVector [[gnu::vector_size(sizeof(Group)), gnu::may_alias]] = PackedSum;

// Returns the greatest of the classes' total magnitudes.
MUSTER_VECTORIZED int64_t PackGroups(const std::array<const int64_t*, kClasses> words,
                                     const std::array<FixedPointScale, kClasses> scales,
                                     int64_t first_row, std::span<Group> out) {
  PackedSum packed[kClasses][kChunkRows];
  int64_t most = 0;
  for (int k = 0; k < kClasses; ++k) {
    int64_t magnitude = 0;
    for (size_t i = 0; i < out.size(); ++i) {
      packed[k][i] = Pack(FromWord(words[k][first_row + i]), scales[k]);
      magnitude += MagnitudeOf(packed[k][i]);
    }
    most = std::max(most, magnitude);
  }
  for (size_t i = 0; i < out.size(); ++i) {
    for (int k = 0; k < kClasses; ++k) out[i].of[k] = packed[k][i];
  }
  return most;
}

// The rows' magnitudes are within the limit.
MUSTER_VECTORIZED void AddGroups(const ByteTiles::Strip strip, int64_t first_row,
                                 std::span<const Group> rows, GradientSum* __restrict sums) {
  Group table[kStripWidth * kByteBins] = {};
  const uint8_t* bins = strip.bins + first_row * strip.stride;
  for (const Group& row : rows) {
    __builtin_prefetch(bins + kRowsAhead * strip.stride);
    __builtin_prefetch(&row + kRowsAhead);
    const GroupVector values = reinterpret_cast<const GroupVector&>(row);
#pragma GCC unroll kStripWidth
    for (int c = 0; c < kStripWidth; ++c) {
      if (c < strip.width) reinterpret_cast<GroupVector*>(table + c * kByteBins)[bins[c]] += values;
    }
    bins += strip.stride;
  }
  for (int i = 0; i < strip.width * kByteBins; ++i) {
    for (int k = 0; k < kClasses; ++k) Deposit(table[i].of[k], true, sums[i * kClasses + k]);
  }
}

}  // namespace

RootsOfClasses::RootsOfClasses(const ByteTiles& tiles, const uint8_t* bins, int64_t rows)
    : strips_(tiles.Strips(bins, kStripWidth)),
      rows_(rows),
      sums_(tiles.columns().size() * kByteBins * kClasses),
      values_(kRunRows) {}

void RootsOfClasses::Build(std::span<const RowGradients::Output> outputs) {
  scales_.clear();
  if (outputs.size() < 2) return;
  // A short group repeats its last output.
  std::array<const int64_t*, kClasses> words{};
  std::array<FixedPointScale, kClasses> scales;
  for (size_t k = 0; k < kClasses; ++k) {
    const RowGradients::Output& own = outputs[std::min(k, outputs.size() - 1)];
    const absl::StatusOr<FixedPointScale> scale = ChooseScale(own.exponents);
    if (!scale.ok() || !scale->narrow) return;
    words[k] = own.words;
    scales[k] = *scale;
  }

  std::ranges::fill(sums_, GradientSum{});
  for (int64_t first = 0; first < rows_; first += kRunRows) {
    const std::span run = std::span(values_).first(std::min(kRunRows, rows_ - first));
    std::vector<int64_t> magnitudes((run.size() + kChunkRows - 1) / kChunkRows);
    ParallelRanges(
        std::ssize(run), 8 * kChunkRows, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t row = begin; row < end; row += kChunkRows) {
            magnitudes[row / kChunkRows] = PackGroups(
                words, scales, first + row, run.subspan(row, std::min(kChunkRows, end - row)));
          }
        });
    if (std::ranges::max(magnitudes) > kMostMagnitude) return;
    AddRun(first, run, magnitudes);
  }
  scales_.assign(scales.begin(), scales.end());
}

void RootsOfClasses::AddRun(int64_t first_row, std::span<const Group> run,
                            std::span<const int64_t> magnitudes) {
  for (size_t chunk = 0; chunk < magnitudes.size();) {
    const size_t begin = chunk * kChunkRows;
    for (int64_t room = kMostMagnitude; chunk < magnitudes.size() && magnitudes[chunk] <= room;) {
      room -= magnitudes[chunk++];
    }
    const std::span rows = run.first(std::min(chunk * kChunkRows, run.size())).subspan(begin);
    ParallelFor(std::ssize(strips_), [&](int64_t i, int /*thread*/) {
      AddGroups(strips_[i], first_row + begin, rows,
                &sums_[strips_[i].first * kByteBins * kClasses]);
    });
  }
}

RootBins RootsOfClasses::Find(int output, const FixedPointScale& scale) const {
  const size_t member = output % kClasses;
  if (member >= scales_.size() || scales_[member].gradient != scale.gradient ||
      scales_[member].hessian != scale.hessian) {
    return {};
  }
  return {&sums_[member], kClasses};
}

}  // namespace muster
