// The search among one categorical feature's splits, on one thread.
#pragma once

#include <cstdint>

#include "worker/tree/split/category_splits.h"

namespace muster {

// Writes the bins that may go left in a split of that kind, in the order in which they do, and
// returns how many they are.
inline int OrderCategories(const CategorySplits& splits, SplitKind kind,
                           uint16_t (&bins)[kMaxLeftCategories]) {
  const int limit = splits.most_in_a_run();
  double keys[kMaxLeftCategories];
  int eligible = 0;
  int kept = 0;
  for (int turn = 1; turn < splits.num_bins(); ++turn) {
    const int bin = splits.BinAt(kind, turn);
    if (!splits.IsEligible(bin)) continue;
    ++eligible;
    const double key = splits.Key(kind, bin);
    if (kept == limit && key >= keys[kept - 1]) continue;
    int place = kept < limit ? kept++ : kept - 1;
    for (; place > 0 && key < keys[place - 1]; --place) {
      keys[place] = keys[place - 1];
      bins[place] = bins[place - 1];
    }
    keys[place] = key;
    bins[place] = static_cast<uint16_t>(bin);
  }
  return splits.LongestRun(eligible);
}

inline SplitRecord BestCategorySplit(const CategorySplits& splits) {
  SplitRecord best;
  const auto consider = [&](const SplitRecord& split) {
    if (split.score > best.score) best = split;
  };
  if (splits.is_one_against_rest()) {
    for (int bin = 1; bin < splits.num_bins(); ++bin) consider(splits.One(bin));
    return best;
  }
  for (const SplitKind kind : {SplitKind::kLowCategories, SplitKind::kHighCategories}) {
    uint16_t bins[kMaxLeftCategories];
    splits.ForEachRun(bins, OrderCategories(splits, kind, bins),
                      [&](int length, Side left) { consider(splits.Run(kind, length, left)); });
  }
  return best;
}

}  // namespace muster
