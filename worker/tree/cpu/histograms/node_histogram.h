// The two forms of a block of running totals (see HistogramLayout) in the CPU's memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/packed_sum.h"

namespace muster {

// Most nodes are so small that their totals fit a PackedSum. Unless it is to be exchanged, the
// block of such a node holds those, which halves the memory that building and searching it move.
// The hessian of its first entry says so.
inline GradientSum PackedRowCountEntry(int64_t rows) { return {rows, 1}; }
inline bool IsPacked(const GradientSum* block) { return block->hessian != 0; }

// Calls visit(sums), where a feature's totals start at sums[slot.offset] in either form.
template <typename Block, typename Visit>
[[gnu::always_inline]] inline decltype(auto) VisitSums(Block* block, Visit visit) {
  using Packed = std::conditional_t<std::is_const_v<Block>, const PackedSum, PackedSum>;
  return IsPacked(block) ? visit(reinterpret_cast<Packed*>(block) + 1) : visit(block);
}

}  // namespace muster
