// A block of a histogram in as few words as will hold it exactly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "worker/tree/packed_sum.h"

namespace muster {

// The fewer rows a block sums, the smaller its entries and the more of them repeat the one before,
// as the running total does after an empty bin.
struct Packing {
  bool narrow = false;  // An entry takes one word, not two.
  // A bitmap marks the entries that differ from the last, and only they follow.
  bool sparse = false;
};

// The most words that an entry takes, its share of a bitmap included.
inline constexpr size_t kMaxWordsPerEntry = 2;

struct PackingPlan {
  Packing packing;
  size_t words = 0;
};

// Blocks are not empty.
PackingPlan PlanPacking(std::span<const GradientSum> block);
PackingPlan PlanPacking(std::span<const PackedSum> block);
// Writes as many words as the block's plan says.
void Pack(std::span<const GradientSum> block, Packing packing, uint64_t* words);
void Pack(std::span<const PackedSum> block, Packing packing, uint64_t* words);

GradientSum FirstEntryOf(const uint64_t* words, Packing packing, size_t size);
// Adds a packed block of the same size to `sums`.
void AddPacked(const uint64_t* words, Packing packing, std::span<GradientSum> sums);
void AddPacked(const uint64_t* words, Packing packing, std::span<PackedSum> sums);

}  // namespace muster
