#include "worker/tree/grow/packed_histogram.h"

#include <algorithm>
#include <bit>

#include "worker/simd/vectorize.h"

namespace muster {
namespace {

constexpr size_t kWordBits = 64;

// A PackedSum.
struct Narrow {
  static constexpr size_t kWords = 1;

  // The bits that do not fit.
  static uint64_t Excess(GradientSum sum) {
    return ((static_cast<uint64_t>(sum.gradient) + (uint64_t{1} << 31)) | sum.hessian) >> 32;
  }
  template <typename Sum>
  static void Store(const Sum& sum, uint64_t* word) {
    Deposit(sum, false, *reinterpret_cast<PackedSum*>(word));
  }
  static PackedSum Load(const uint64_t* word) { return static_cast<PackedSum>(*word); }
};

struct Wide {
  static constexpr size_t kWords = kMaxWordsPerEntry;

  static void Store(GradientSum sum, uint64_t* words) {
    words[0] = sum.gradient;
    words[1] = sum.hessian;
  }
  static GradientSum Load(const uint64_t* words) {
    return {static_cast<int64_t>(words[0]), static_cast<int64_t>(words[1])};
  }
};

size_t BitmapWords(size_t entries) { return (entries + kWordBits - 1) / kWordBits; }

// 1 or 0, without a branch.
uint64_t Differs(PackedSum a, PackedSum b) { return a != b ? 1 : 0; }
uint64_t Differs(const GradientSum& a, const GradientSum& b) {
  return ((a.gradient ^ b.gradient) | (a.hessian ^ b.hessian)) != 0 ? 1 : 0;
}

template <typename Width, typename Sum>
[[gnu::always_inline]] inline void PackAs(std::span<const Sum> block, bool sparse,
                                          uint64_t* __restrict words) {
  if (!sparse) {
    for (size_t i = 0; i < block.size(); ++i) {
      Width::Store(block[i], words + i * Width::kWords);
    }
    return;
  }
  // The first entry has no bit: it is always there.
  uint64_t* value = words + BitmapWords(block.size() - 1);
  Width::Store(block[0], value);
  for (size_t first = 1; first < block.size(); first += kWordBits) {
    const Sum* const entries = &block[first];
    const size_t count = std::min(kWordBits, block.size() - first);
    uint64_t bits = 0;
    for (size_t i = 0; i < count; ++i) bits |= Differs(entries[i], *(entries + i - 1)) << i;
    *words++ = bits;
    for (; bits != 0; bits &= bits - 1) {
      Width::Store(entries[std::countr_zero(bits)], value += Width::kWords);
    }
  }
}

template <typename Width, typename Sum>
[[gnu::always_inline]] inline void AddAs(const uint64_t* __restrict words, bool sparse,
                                         std::span<Sum> sums) {
  if (!sparse) {
    for (size_t i = 0; i < sums.size(); ++i) {
      Deposit(Width::Load(words + i * Width::kWords), true, sums[i]);
    }
    return;
  }
  const uint64_t* value = words + BitmapWords(sums.size() - 1);
  Deposit(Width::Load(value), true, sums[0]);
  for (size_t first = 1; first < sums.size(); first += kWordBits) {
    uint64_t bits = *words++;
    for (Sum& sum : sums.subspan(first, std::min(kWordBits, sums.size() - first))) {
      value += (bits & 1) * Width::kWords;
      bits >>= 1;
      Deposit(Width::Load(value), true, sum);
    }
  }
}

template <typename Sum>
[[gnu::always_inline]] inline PackingPlan Plan(std::span<const Sum> block) {
  uint64_t excess = Narrow::Excess(Unpack(block[0]));
  size_t distinct = 1;
  for (size_t i = 1; i < block.size(); ++i) {
    excess |= Narrow::Excess(Unpack(block[i]));
    distinct += Differs(block[i], block[i - 1]);
  }
  const bool narrow = excess == 0;
  const size_t width = narrow ? Narrow::kWords : Wide::kWords;
  const size_t dense_words = block.size() * width;
  const size_t sparse_words = BitmapWords(block.size() - 1) + distinct * width;
  // A sparse block takes longer to write and to read, so it must save much.
  const bool sparse = 2 * sparse_words <= dense_words;
  return {{narrow, sparse}, sparse ? sparse_words : dense_words};
}

}  // namespace

MUSTER_VECTORIZED PackingPlan PlanPacking(std::span<const GradientSum> block) {
  return Plan(block);
}
MUSTER_VECTORIZED PackingPlan PlanPacking(std::span<const PackedSum> block) { return Plan(block); }

MUSTER_VECTORIZED void Pack(std::span<const PackedSum> block, Packing packing, uint64_t* words) {
  PackAs<Narrow>(block, packing.sparse, words);
}

MUSTER_VECTORIZED void Pack(std::span<const GradientSum> block, Packing packing, uint64_t* words) {
  packing.narrow ? PackAs<Narrow>(block, packing.sparse, words)
                 : PackAs<Wide>(block, packing.sparse, words);
}

GradientSum FirstEntryOf(const uint64_t* words, Packing packing, size_t size) {
  if (packing.sparse) words += BitmapWords(size - 1);
  return packing.narrow ? Unpack(Narrow::Load(words)) : Wide::Load(words);
}

// Part of a sum that fits a word fits one too.
MUSTER_VECTORIZED void AddPacked(const uint64_t* words, Packing packing,
                                 std::span<PackedSum> sums) {
  AddAs<Narrow>(words, packing.sparse, sums);
}

MUSTER_VECTORIZED void AddPacked(const uint64_t* words, Packing packing,
                                 std::span<GradientSum> sums) {
  packing.narrow ? AddAs<Narrow>(words, packing.sparse, sums)
                 : AddAs<Wide>(words, packing.sparse, sums);
}

}  // namespace muster
