#include "worker/tree/cpu/row_partition.h"

#include <algorithm>
#include <numeric>

#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/prefetch.h"
#include "worker/tree/cpu/split_range.h"

namespace muster {
namespace {

constexpr int64_t kMaxSegmentRows = 1 << 16;
constexpr int64_t kMinSegmentRows = 1 << 12;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Equal segments, as many for one thread as for another.
int64_t SegmentRows(int64_t rows) {
  const int64_t threads = ThreadCount();
  const int64_t segments =
      threads * std::max<int64_t>(1, DivideUp(rows, threads * kMaxSegmentRows));
  return std::max(kMinSegmentRows, DivideUp(rows, segments));
}

}  // namespace

RowPartition::RowPartition(const Shard& shard)
    : shard_(shard),
      segment_rows_(SegmentRows(shard.num_rows)),
      segments_(static_cast<int>(DivideUp(shard.num_rows, segment_rows_))),
      ranges_(segments_) {
  for (std::vector<uint16_t>& order : order_) order.resize(shard.num_rows);
}

void RowPartition::Reset() {
  side_.assign(1, 0);
  ParallelFor(segments_, [&](int64_t segment, int /*thread*/) {
    const int64_t first = first_row(segment);
    const auto size = static_cast<uint32_t>(std::min(segment_rows_, shard_.num_rows - first));
    ranges_[segment].assign(1, {0, size});
    std::iota(order_[0].data() + first, order_[0].data() + first + size, uint16_t{0});
  });
}

void RowPartition::Split(std::span<const RowSplit> splits) {
  for (const RowSplit& split : splits) {
    side_.resize(std::max<size_t>(side_.size(), split.left_child + 2));
    side_[split.left_child] = side_[split.left_child + 1] = 1 - side_[split.node];
  }
  ParallelFor(segments_, [&](int64_t segment, int /*thread*/) {
    std::vector<Range>& ranges = ranges_[segment];
    ranges.resize(side_.size());
    const int64_t first = first_row(segment);
    for (const RowSplit& split : splits) {
      const Range range = ranges[split.node];
      const uint32_t left =
          SplitRange(rows(split.node, segment), shard_.columns[split.feature].bytes.data() + first,
                     split.test, order_[side_[split.left_child]].data() + first + range.begin);
      ranges[split.left_child] = {range.begin, left};
      ranges[split.left_child + 1] = {range.begin + left, range.size - left};
    }
  });
}

void RowPartition::AddValues(std::span<const LeafPart> parts, std::span<double> scores) const {
  ParallelFor(segments_, [&](int64_t segment, int /*thread*/) {
    double* segment_scores = scores.data() + first_row(segment);
    for (const LeafPart& part : parts) Prefetch(rows(part.node, segment));
    Prefetch(segment_scores, ranges_[segment][0].size * sizeof(double));
    for (const LeafPart part : parts) {
      for (const uint16_t row : rows(part.node, segment)) segment_scores[row] += part.value;
    }
  });
}

int64_t RowPartition::CountRows(int node) const {
  int64_t count = 0;
  for (const std::vector<Range>& ranges : ranges_) count += ranges[node].size;
  return count;
}

}  // namespace muster
