#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/cpu/rows/split_range.h"
#include "worker/tree/sampling.h"

namespace muster {

// Which rows of a shard are in each node of a tree.
//
// The shard is cut into segments, and rows are reordered only within their own. So a thread splits
// a segment with no help from the others, the part of a column that it reads stays in its cache,
// and a row's number takes 16 bits.
class RowPartition {
 public:
  // Both arguments outlive the partition.
  RowPartition(const Shard& shard, std::span<const FeatureBins> features);

  // Puts in the root the rows whose numbers in the table are in `bag`.
  void Reset(const Draw& bag = {});
  // Puts in the root the rows that the last Reset left out.
  void ResetToOutOfBag();
  // A node may be split in the call that makes it, if it comes later in `splits`.
  void Split(std::span<const RowSplit> splits);
  void AddValues(std::span<const LeafPart> parts, double* scores);
  // Splits the root all the way and adds the leaves.
  void AddTree(const BinnedTree& tree, double* scores);

  int segments() const { return segments_; }
  int64_t first_row(int segment) const { return segment * segment_rows_; }
  uint32_t SegmentSize(int segment) const;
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

  struct Scratch {
    std::vector<uint8_t> by_row;  // Of a segment.
    std::vector<uint8_t> listed;  // By bin. All zero between splits.
  };

  // These write the segment's rows of both children to `out`, and return how many the left has.
  uint32_t SplitSegment(const RowSplit& split, int segment, Scratch& scratch, uint16_t* out) const;
  template <typename GoesRight>
  uint32_t SplitByBin(const RowSplit& split, int segment, GoesRight goes_right, uint8_t* marks,
                      uint16_t* out) const;

  const Shard& shard_;
  std::span<const FeatureBins> features_;
  int64_t segment_rows_;
  int segments_;
  // A split reads its rows from one of these and writes its children's to the other.
  std::vector<uint16_t> order_[2];
  std::vector<uint8_t> side_;               // By node: which of order_ holds its rows.
  std::vector<std::vector<Range>> ranges_;  // By segment, then node.
  std::vector<Scratch> scratch_;            // By thread.
  bool root_in_order_ = false;
};

}  // namespace muster
