// The first bins of a run of CategorySplits, put in order by all the threads of a block.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/split/category_splits.h"

namespace muster {

// For shared memory. The bins come a block's worth at a time; those that beat the last one kept
// join the kept ones, and each finds its place by counting those before it.
template <int kThreads>
struct CategoryOrder {
  struct Entry {
    double key;
    int turn;  // See CategorySplits::BinAt. 0 for no entry.

    MUSTER_HOST_DEVICE bool Before(const Entry& other) const {
      return key < other.key || (key == other.key && turn < other.turn);
    }
  };
  struct Counts {
    int eligible;
    int joining;

    MUSTER_HOST_DEVICE Counts operator+(Counts other) const {
      return {eligible + other.eligible, joining + other.joining};
    }
  };

  Entry kept[kMaxLeftCategories];
  Entry rivals[kMaxLeftCategories + kThreads];
  uint16_t bins[kMaxLeftCategories];

  // Writes `bins`, and returns how many may go left.
  template <typename Block>
  MUSTER_HOST_DEVICE int Find(Block& block, const CategorySplits& splits, SplitKind kind) {
    const int limit = splits.most_in_a_run();
    int count = 0;
    int eligible = 0;
    for (int first = 1; first < splits.num_bins(); first += kThreads) {
      Local<Block, Entry> entries;
      Local<Block, Counts> counts;
      block.Each([&](int t) {
        const int turn = first + t;
        const bool counted =
            turn < splits.num_bins() && splits.IsEligible(splits.BinAt(kind, turn));
        const Entry entry{counted ? splits.Key(kind, splits.BinAt(kind, turn)) : 0, turn};
        const bool joins = counted && (count < limit || entry.Before(kept[count - 1]));
        entries[t] = joins ? entry : Entry{};
        counts[t] = {counted ? 1 : 0, joins ? 1 : 0};
      });
      const Counts all = block.Scan(counts);
      eligible += all.eligible;
      if (all.joining == 0) continue;
      block.Phase([&](int t) {
        if (entries[t].turn != 0) rivals[count + counts[t].joining - 1] = entries[t];
        for (int i = t; i < count; i += kThreads) rivals[i] = kept[i];
      });
      count += all.joining;
      ForEach(block, 0, count, [&](int i) {
        const Entry entry = rivals[i];
        int place = 0;
        for (int j = 0; j < count; ++j) place += rivals[j].Before(entry) ? 1 : 0;
        if (place >= limit) return;
        kept[place] = entry;
        bins[place] = splits.BinAt(kind, entry.turn);
      });
      count = count < limit ? count : limit;
    }
    return splits.LongestRun(eligible);
  }
};

}  // namespace muster
