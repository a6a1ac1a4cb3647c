#include "worker/tree/cpu/category_search.h"

#include <span>
#include <vector>

#include <hwy/contrib/sort/vqsort.h>

#include "worker/tree/cpu/vectorize.h"

namespace muster {
namespace {

// The high word sorts as a bin's key for low categories does, and the low word is the bin.
using SortedBins = std::span<const hwy::uint128_t>;

// Writes 0, which is no number's SortKey, for a bin that is not eligible.
MUSTER_VECTORIZED void WriteKeys(const CategorySplits splits, uint64_t* __restrict keys) {
  for (int bin = 1; bin < splits.num_bins(); ++bin) {
    const uint64_t key = SortKey(splits.Key(SplitKind::kLowCategories, bin));
    keys[bin] = splits.IsEligible(bin) ? key : 0;
  }
}

// The eligible bins, valid until the thread's next call. High categories take them in reverse.
SortedBins SortBins(const CategorySplits& splits) {
  thread_local const hwy::Sorter sort;
  thread_local std::vector<uint64_t> key_room;
  thread_local std::vector<hwy::uint128_t> bin_room;
  if (std::ssize(key_room) < splits.num_bins()) {
    key_room.resize(splits.num_bins());
    bin_room.resize(splits.num_bins());
  }
  uint64_t* const keys = key_room.data();
  hwy::uint128_t* const bins = bin_room.data();
  WriteKeys(splits, keys);
  size_t count = 0;
  for (uint64_t bin = 1, end = splits.num_bins(); bin < end; ++bin) {
    bins[count] = {.lo = bin, .hi = keys[bin]};
    count += keys[bin] != 0 ? 1 : 0;
  }
  sort(bins, count, hwy::SortAscending());
  return {bins, count};
}

void TakeRun(SortedBins sorted, SplitKind kind, int length, uint16_t* bins) {
  for (int i = 0; i < length; ++i) {
    bins[i] = sorted[kind == SplitKind::kLowCategories ? i : sorted.size() - 1 - i].lo;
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
