#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/kernels.h"

namespace muster {

// Which rows of a shard are in each node of a tree.
//
// The shard is cut into segments, and rows are reordered only within their own. So a thread splits
// a segment with no help from the others, the part of a column that it reads stays in its cache,
// and a row's number takes 16 bits.
class RowPartition {
 public:
  // `shard` outlives the partition.
  explicit RowPartition(const Shard& shard);

  // Puts every row in the root.
  void Reset();
  // A node may be split in the call that makes it, if it comes later in `splits`.
  void Split(std::span<const RowSplit> splits);
  void AddValues(std::span<const LeafPart> parts, std::span<double> scores) const;

  int segments() const { return segments_; }
  int64_t first_row(int segment) const { return segment * segment_rows_; }
  // The rows of a node that has not been split, counted from first_row(segment).
  std::span<const uint16_t> rows(int node, int segment) const {
    const Range range = ranges_[segment][node];
    return {order_[side_[node]].data() + first_row(segment) + range.begin, range.size};
  }
  int64_t CountRows(int node) const;

 private:
  struct Range {
    uint32_t begin;
    uint32_t size;
  };

  const Shard& shard_;
  int64_t segment_rows_;
  int segments_;
  // A split reads its rows from one of these and writes its children's to the other.
  std::vector<uint16_t> order_[2];
  std::vector<uint8_t> side_;               // By node: which of order_ holds its rows.
  std::vector<std::vector<Range>> ranges_;  // By segment, then node.
};

}  // namespace muster
