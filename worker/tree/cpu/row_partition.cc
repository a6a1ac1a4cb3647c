#include "worker/tree/cpu/row_partition.h"

#include <algorithm>
#include <numeric>

#include "worker/tree/cpu/parallel.h"
#include "worker/tree/cpu/prefetch.h"
#include "worker/tree/cpu/vectorize.h"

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

// Sets goes_right[row] for each of `rows`, which count from row `first` of the column.
template <typename GoesRight>
void MarkRows(const BinColumn& column, const FeatureBins& bins, std::span<const uint16_t> rows,
              int64_t first, int64_t end, GoesRight test, uint8_t* goes_right) {
  const auto mark_dense = [&](const auto* values) {
    for (const uint16_t row : rows) goes_right[row] = test(values[row]);
  };
  if (bins.storage == Storage::kBytes) return mark_dense(column.bytes.data() + first);
  if (bins.storage == Storage::kWords) return mark_dense(column.words.data() + first);
  const uint8_t by_default = test(bins.default_bin);
  for (const uint16_t row : rows) goes_right[row] = by_default;
  for (size_t i = std::ranges::lower_bound(column.rows, first) - column.rows.begin();
       i < column.rows.size() && column.rows[i] < end; ++i) {
    goes_right[column.rows[i] - first] = test(column.words[i]);
  }
}

// Out-of-bag rows go to the back of `out`. Returns how many are in the bag.
MUSTER_VECTORIZED uint32_t SplitByBag(Draw bag, int64_t first_in_table,
                                      std::span<const uint16_t> rows, uint8_t* goes_right,
                                      uint16_t* out) {
  for (size_t i = 0; i < rows.size(); ++i) goes_right[i] = bag.Has(first_in_table + i) ? 0 : 1;
  return SplitRange(rows, goes_right, {}, out);
}

}  // namespace

RowPartition::RowPartition(const Shard& shard, std::span<const FeatureBins> features)
    : shard_(shard),
      features_(features),
      segment_rows_(SegmentRows(shard.num_rows)),
      segments_(static_cast<int>(DivideUp(shard.num_rows, segment_rows_))),
      ranges_(segments_),
      marks_(ThreadCount(), {std::vector<uint8_t>(segment_rows_), std::vector<uint8_t>(kMaxBins)}) {
  for (std::vector<uint16_t>& order : order_) order.resize(shard.num_rows);
}

uint32_t RowPartition::SegmentSize(int segment) const {
  return std::min(segment_rows_, shard_.num_rows - first_row(segment));
}

void RowPartition::Reset(const Draw& bag) {
  side_.assign(1, 0);
  ParallelFor(segments_, [&](int64_t segment, int thread) {
    const int64_t first = first_row(segment);
    const std::span all(&order_[bag.is_everything() ? 0 : 1][first], SegmentSize(segment));
    std::iota(all.begin(), all.end(), uint16_t{0});
    const uint32_t size = bag.is_everything()
                              ? all.size()
                              : SplitByBag(bag, shard_.first_row + first, all,
                                           marks_[thread].goes_right.data(), &order_[0][first]);
    ranges_[segment].assign(1, {0, size});
  });
}

void RowPartition::ResetToOutOfBag() {
  side_.assign(1, 0);
  for (int segment = 0; segment < segments_; ++segment) {
    const uint32_t in_bag = ranges_[segment][0].size;
    ranges_[segment].assign(1, {in_bag, SegmentSize(segment) - in_bag});
  }
}

const uint8_t* RowPartition::Mark(const RowSplit& split, int segment, Marks& marks) const {
  const auto mark = [&](auto goes_right) {
    MarkRows(shard_.columns[split.feature], features_[split.feature], rows(split.node, segment),
             first_row(segment), first_row(segment + 1), goes_right, marks.goes_right.data());
  };
  const BinRule& rule = split.rule;
  if (rule.categories == 0) {
    mark([last = rule.threshold.last_left_bin, missing = rule.threshold.left_missing_bin](int bin) {
      return static_cast<uint8_t>(bin > last) & static_cast<uint8_t>(bin != missing);
    });
  } else {
    uint8_t* listed = marks.listed.data();
    for (const int bin : std::span(rule.category_bins, rule.categories)) listed[bin] = 1;
    mark([listed](int bin) { return 1 - listed[bin]; });
    for (const int bin : std::span(rule.category_bins, rule.categories)) listed[bin] = 0;
  }
  return marks.goes_right.data();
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
      const bool direct =
          split.rule.categories == 0 && features_[split.feature].storage == Storage::kBytes;
      const uint8_t* column = direct ? &shard_.columns[split.feature].bytes[first]
                                     : Mark(split, segment, marks_[thread]);
      const uint32_t left =
          SplitRange(rows(split.node, segment), column, direct ? TestOf(split.rule) : ByteTest(),
                     order_[side_[split.left_child]].data() + first + range.begin);
      ranges[split.left_child] = {range.begin, left};
      ranges[split.left_child + 1] = {range.begin + left, range.size - left};
    }
  });
}

void RowPartition::AddValues(std::span<const LeafPart> parts, double* scores) const {
  ParallelFor(segments_, [&](int64_t segment, int /*thread*/) {
    double* segment_scores = scores + first_row(segment);
    for (const LeafPart& part : parts) Prefetch(rows(part.node, segment));
    Prefetch(segment_scores, SegmentSize(segment) * sizeof(double));
    for (const LeafPart part : parts) {
      for (const uint16_t row : rows(part.node, segment)) segment_scores[row] += part.value;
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
