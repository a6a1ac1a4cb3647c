// The two forms of a block of running totals (see HistogramLayout) in the host's memory.
//
// Most nodes are so small that each entry fits a PackedSum. Their blocks hold a mark and then
// those, which halves the memory that building, sending and searching them moves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/packed_sum.h"

namespace muster {

inline constexpr int64_t kPackedMark = INT64_MIN;  // Where a wide block has its row count.

inline bool IsPacked(const GradientSum* block) { return block->gradient == kPackedMark; }

// Calls visit(entries) with the block's entries in their form.
template <typename Block, typename Visit>
[[gnu::always_inline]] inline decltype(auto) VisitSums(Block* block, Visit visit) {
  using Packed = std::conditional_t<std::is_const_v<Block>, const PackedSum, PackedSum>;
  return IsPacked(block) ? visit(reinterpret_cast<Packed*>(block) + 1) : visit(block);
}

inline int64_t RowsOfBlock(const GradientSum* block) {
  return VisitSums(block, [](const auto* sums) { return Unpack(sums[0]).gradient; });
}

// Writes the first entry, and so settles the form.
inline void StartBlock(GradientSum* block, int64_t rows, bool packed) {
  block->gradient = packed ? kPackedMark : 0;
  VisitSums(block, [rows](auto* sums) { Deposit(RowCountEntry(rows), false, sums[0]); });
}

// Makes a block of `size` entries wide.
inline void Widen(GradientSum* block, size_t size) {
  VisitSums(block, [&](const auto* sums) {
    for (size_t i = size; i-- > 0;) block[i] = Unpack(sums[i]);
  });
}

}  // namespace muster
