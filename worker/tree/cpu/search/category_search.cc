#include "worker/tree/cpu/search/category_search.h"

#include <algorithm>
#include <span>
#include <vector>

#include "worker/simd/sort.h"
#include "worker/simd/vectorize.h"

namespace muster {
namespace {

// A bin is the low 16 bits of its entry.
using SortedBins = std::span<const uint64_t>;
constexpr uint64_t kBinBits = UINT16_MAX;

// Writes 0, which is no number's SortKey, for a bin that is not eligible.
MUSTER_VECTORIZED void WriteKeys(const CategorySplits splits, uint64_t* __restrict keys) {
  for (int bin = 1; bin < splits.num_bins(); ++bin) {
    const uint64_t key = SortKey(splits.Key(SplitKind::kLowCategories, bin));
    keys[bin] = splits.IsEligible(bin) ? key : 0;
  }
}

// The eligible bins, valid until the thread's next call. High categories take them in reverse.
SortedBins SortBins(const CategorySplits& splits) {
  thread_local std::vector<uint64_t> key_room;
  thread_local std::vector<uint64_t> entry_room;
  if (std::ssize(key_room) < splits.num_bins()) {
    key_room.resize(splits.num_bins());
    entry_room.resize(splits.num_bins());
  }
  uint64_t* const keys = key_room.data();
  uint64_t* const entries = entry_room.data();
  WriteKeys(splits, keys);
  // Words sort far faster than pairs, and the top of a key nearly always decides.
  size_t count = 0;
  for (uint64_t bin = 1, end = splits.num_bins(); bin < end; ++bin) {
    entries[count] = (keys[bin] & ~kBinBits) | bin;
    count += keys[bin] != 0 ? 1 : 0;
  }
  const std::span sorted(entries, count);
  VectorSort(sorted);
  const auto whole_key = [keys](uint64_t entry) { return keys[entry & kBinBits]; };
  if (!std::ranges::is_sorted(sorted, {}, whole_key)) {
    std::ranges::stable_sort(sorted, {}, whole_key);
  }
  return sorted;
}

void TakeRun(SortedBins sorted, SplitKind kind, int length, uint16_t* bins) {
  for (int i = 0; i < length; ++i) {
    bins[i] = sorted[kind == SplitKind::kLowCategories ? i : sorted.size() - 1 - i] & kBinBits;
  }
}

}  // namespace

SplitRecord BestCategorySplit(const CategorySplits& splits) {
  SplitRecord best;
  const auto consider = [&](const SplitRecord& split) {
    if (split.score > best.score) best = split;
  };
  if (splits.is_one_against_rest()) {
    for (int bin = 1; bin < splits.num_bins(); ++bin) consider(splits.One(bin));
    return best;
  }
  const SortedBins sorted = SortBins(splits);
  const int longest = splits.LongestRun(static_cast<int>(sorted.size()));
  for (const SplitKind kind : {SplitKind::kLowCategories, SplitKind::kHighCategories}) {
    uint16_t bins[kMaxLeftCategories];
    TakeRun(sorted, kind, longest, bins);
    splits.ForEachRun(bins, longest,
                      [&](int length, Side left) { consider(splits.Run(kind, length, left)); });
  }
  return best;
}

SplitChoice ChooseCategories(const CategorySplits& splits, const SplitRecord& split) {
  SplitChoice choice{split};
  TakeRun(SortBins(splits), split.kind, split.bin, choice.left_bins);
  return choice;
}

}  // namespace muster
