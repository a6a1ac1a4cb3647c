#include "worker/tree/cpu/rows/row_partition.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "worker/simd/prefetch.h"
#include "worker/simd/vectorize.h"
#include "worker/tree/parallel.h"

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

// Adding the shift wraps the missing bin round to zero.
ByteTest TestOf(const BinRule& rule) {
  const auto shift = static_cast<uint8_t>(
      rule.threshold.left_missing_bin < 0 ? 0 : -rule.threshold.left_missing_bin);
  return {shift, static_cast<uint8_t>(rule.threshold.last_left_bin + shift)};
}

// Splits rows by the byte_of(row) of each.
template <typename ByteOf>
uint32_t SplitBy(std::span<const uint16_t> rows, ByteOf byte_of, ByteTest test, uint16_t* out) {
  // These reads miss the cache. In a loop of their own, many of them are in flight at once.
  const auto look_up = [byte_of](std::span<const uint16_t> some, uint8_t* room) {
    const ByteOf local = byte_of;  // Which no store to `room` can change.
    // Eight to a store, since a processor loads faster than it stores.
    size_t i = 0;
    for (; i + 8 <= some.size(); i += 8) {
      uint64_t bytes = 0;
      for (int k = 0; k < 8; ++k) bytes |= uint64_t{local(some[i + k])} << 8 * k;
      std::memcpy(room + i, &bytes, sizeof(bytes));
    }
    for (; i < some.size(); ++i) room[i] = local(some[i]);
    return room;
  };
  return SplitRange(rows, look_up, test, out);
}

template <typename Bin>
void PrefetchBins(std::span<const uint16_t> rows, const Bin* bins) {
  // So few rows seldom share a cache line, and the processor cannot foresee theirs.
  if (rows.size() >= 4096) return;
  for (const uint16_t row : rows) __builtin_prefetch(bins + row);
}

// For consecutive rows.
MUSTER_VECTORIZED void MarkOutOfBag(Draw bag, int64_t first_in_table, std::span<uint8_t> marks) {
  for (size_t i = 0; i < marks.size(); ++i) marks[i] = bag.Has(first_in_table + i) ? 0 : 1;
}

MUSTER_VECTORIZED void AddByLeaf(const uint8_t* __restrict leaves, const double* __restrict values,
                                 std::span<double> scores) {
  for (size_t row = 0; row < scores.size(); ++row) scores[row] += values[leaves[row]];
}

}  // namespace

RowPartition::RowPartition(const Shard& shard, std::span<const FeatureBins> features)
    : shard_(shard),
      features_(features),
      segment_rows_(SegmentRows(shard.num_rows)),
      segments_(static_cast<int>(DivideUp(shard.num_rows, segment_rows_))),
      ranges_(segments_),
      scratch_(ThreadCount(),
               {std::vector<uint8_t>(segment_rows_), std::vector<uint8_t>(kMaxBins)}) {
  for (std::vector<uint16_t>& order : order_) order.resize(shard.num_rows);
}

uint32_t RowPartition::SegmentSize(int segment) const {
  return std::min(segment_rows_, shard_.num_rows - first_row(segment));
}

void RowPartition::Reset(const Draw& bag) {
  side_.assign(1, 0);
  root_in_order_ = bag.is_everything();
  ParallelFor(segments_, [&](int64_t segment, int /*thread*/) {
    const int64_t first = first_row(segment);
    const std::span all(&order_[bag.is_everything() ? 0 : 1][first], SegmentSize(segment));
    std::iota(all.begin(), all.end(), uint16_t{0});
    const auto out_of_bag = [&](std::span<const uint16_t> some, uint8_t* room) {
      MarkOutOfBag(bag, shard_.first_row + first + some[0], {room, some.size()});
      return room;
    };
    const uint32_t size =
        bag.is_everything() ? all.size() : SplitRange(all, out_of_bag, {}, &order_[0][first]);
    ranges_[segment].assign(1, {0, size});
  });
}

void RowPartition::ResetToOutOfBag() {
  side_.assign(1, 0);
  root_in_order_ = false;
  for (int segment = 0; segment < segments_; ++segment) {
    const uint32_t in_bag = ranges_[segment][0].size;
    ranges_[segment].assign(1, {in_bag, SegmentSize(segment) - in_bag});
  }
}

template <typename GoesRight>
uint32_t RowPartition::SplitByBin(const RowSplit& split, int segment, GoesRight goes_right,
                                  uint8_t* marks, uint16_t* out) const {
  const std::span<const uint16_t> own = rows(split.node, segment);
  const BinColumn& column = shard_.columns[split.feature];
  const FeatureBins& feature = features_[split.feature];
  const int64_t first = first_row(segment);
  const auto dense = [&](const auto* bins) {
    PrefetchBins(own, bins);
    return SplitBy(own, [=](uint16_t row) -> uint8_t { return goes_right(bins[row]); }, {}, out);
  };
  if (feature.storage == Storage::kBytes) return dense(column.bytes.data() + first);
  if (feature.storage == Storage::kWords) return dense(column.words.data() + first);
  std::fill_n(marks, SegmentSize(segment), goes_right(feature.default_bin));
  for (size_t i = std::ranges::lower_bound(column.rows, first) - column.rows.begin();
       i < column.rows.size() && column.rows[i] < first + segment_rows_; ++i) {
    marks[column.rows[i] - first] = goes_right(column.words[i]);
  }
  return SplitBy(own, [marks](uint16_t row) { return marks[row]; }, {}, out);
}

uint32_t RowPartition::SplitSegment(const RowSplit& split, int segment, Scratch& scratch,
                                    uint16_t* out) const {
  const std::span<const uint16_t> own = rows(split.node, segment);
  if (own.empty()) return 0;
  const BinRule& rule = split.rule;
  if (rule.categories > 0) {
    uint8_t* const listed = scratch.listed.data();
    for (const int bin : std::span(rule.category_bins, rule.categories)) listed[bin] = 1;
    const uint32_t left = SplitByBin(
        split, segment, [listed](int bin) { return 1 - listed[bin]; }, scratch.by_row.data(), out);
    for (const int bin : std::span(rule.category_bins, rule.categories)) listed[bin] = 0;
    return left;
  }
  if (features_[split.feature].storage != Storage::kBytes) {
    const auto goes_right = [threshold = rule.threshold](int bin) {
      return static_cast<uint8_t>(bin > threshold.last_left_bin) &
             static_cast<uint8_t>(bin != threshold.left_missing_bin);
    };
    return SplitByBin(split, segment, goes_right, scratch.by_row.data(), out);
  }
  const uint8_t* const bins = &shard_.columns[split.feature].bytes[first_row(segment)];
  if (split.node == 0 && root_in_order_) {
    const auto in_place = [bins](auto some, uint8_t* /*room*/) { return bins + some[0]; };
    return SplitRange(own, in_place, TestOf(rule), out);
  }
  PrefetchBins(own, bins);
  return SplitBy(own, [bins](uint16_t row) { return bins[row]; }, TestOf(rule), out);
}

void RowPartition::Split(std::span<const RowSplit> splits) {
  for (const RowSplit& split : splits) {
    side_.resize(std::max<size_t>(side_.size(), split.left_child + 2));
    side_[split.left_child] = side_[split.left_child + 1] = 1 - side_[split.node];
  }
  ParallelFor(segments_, [&](int64_t segment, int thread) {
    std::vector<Range>& ranges = ranges_[segment];
    ranges.resize(side_.size());
    const int64_t first = first_row(segment);
    for (const RowSplit& split : splits) {
      const Range range = ranges[split.node];
      uint16_t* out = order_[side_[split.left_child]].data() + first + range.begin;
      const uint32_t left = SplitSegment(split, segment, scratch_[thread], out);
      ranges[split.left_child] = {range.begin, left};
      ranges[split.left_child + 1] = {range.begin + left, range.size - left};
    }
  });
}

void RowPartition::AddValues(std::span<const LeafPart> parts, double* scores) {
  // A byte for each row stays in the cache while it is scattered, and then the scores go in order.
  constexpr int kNoLeaf = UINT8_MAX;
  double values[kNoLeaf + 1] = {};
  const bool by_leaf =
      std::ranges::all_of(parts, [](LeafPart part) { return part.leaf < kNoLeaf; });
  for (const LeafPart& part : by_leaf ? parts : parts.first(0)) values[part.leaf] = part.value;
  ParallelFor(segments_, [&](int64_t segment, int thread) {
    const std::span own(scores + first_row(segment), SegmentSize(segment));
    for (const LeafPart& part : parts) Prefetch(rows(part.node, segment));
    if (by_leaf) {
      uint8_t* const leaves = scratch_[thread].by_row.data();
      std::fill_n(leaves, own.size(), kNoLeaf);
      for (const LeafPart part : parts) {
#pragma GCC unroll 4
        for (const uint16_t row : rows(part.node, segment)) leaves[row] = part.leaf;
      }
      return AddByLeaf(leaves, values, own);
    }
    Prefetch(own);
    for (const LeafPart part : parts) {
      for (const uint16_t row : rows(part.node, segment)) own[row] += part.value;
    }
  });
}

void RowPartition::AddTree(const BinnedTree& tree, double* scores) {
  Split(tree.splits);
  AddValues(tree.leaves, scores);
}

int64_t RowPartition::CountRows(int node) const {
  int64_t count = 0;
  for (const std::vector<Range>& ranges : ranges_) count += ranges[node].size;
  return count;
}

}  // namespace muster
