#include "worker/tree/cpu/residual_counter.h"

#include <algorithm>
#include <numeric>

#include "worker/tree/cpu/parallel.h"

namespace muster {

void ResidualCounter::Measure(const double* labels, const double* scores, RowValues values,
                              std::span<Residual> out) {
  for (size_t row = 0; row < out.size(); ++row) {
    out[row] = {values[row].hessian, ResidualKey(labels[row], scores[row])};
  }
}

void ResidualCounter::Collect(const RowPartition& partition, std::span<const LeafPart> parts,
                              size_t leaves, const double* labels, const double* scores,
                              RowValues values) {
  // Entry leaf * segments + segment is where that segment's rows of the leaf go.
  const size_t segments = partition.segments();
  std::vector<size_t> starts(leaves * segments + 1);
  for (const LeafPart& part : parts) {
    for (size_t s = 0; s < segments; ++s) {
      starts[part.leaf * segments + s + 1] += partition.rows(part.node, s).size();
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (residuals_.size() < starts.back()) residuals_.resize(starts.back());
  segments_.resize(ThreadCount());
  by_leaf_.clear();
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    by_leaf_.emplace_back(residuals_.data() + starts[leaf * segments],
                          residuals_.data() + starts[(leaf + 1) * segments]);
  }

  ParallelFor(segments, [&](int64_t segment, int thread) {
    // The segment is read in order, and then gathered from the cache.
    const int64_t first = partition.first_row(segment);
    std::vector<Residual>& in_order = segments_[thread];
    in_order.resize(partition.SegmentSize(segment));
    Measure(labels + first, scores + first, values.From(first), in_order);
    for (const LeafPart& part : parts) {
      const auto rows = partition.rows(part.node, segment);
      size_t& start = starts[part.leaf * segments + segment];
      Residual* out = residuals_.data() + start;
      for (const uint16_t row : rows) *out++ = in_order[row];
      start += rows.size();
    }
  });
}

void ResidualCounter::Count(std::span<const KeyPrefixes> leaves, int bytes_known,
                            KeyCounts* counts) {
  ParallelFor(std::ssize(leaves), [&](int64_t leaf, int /*thread*/) {
    const KeyPrefixes prefixes = leaves[leaf];
    std::span<Residual>& residuals = by_leaf_[leaf];
    if (bytes_known > 0) {
      size_t kept = 0;
      for (const Residual residual : residuals) {
        residuals[kept] = residual;
        kept += static_cast<size_t>(prefixes.Matches(0, residual.key, bytes_known)) |
                static_cast<size_t>(prefixes.Matches(1, residual.key, bytes_known));
      }
      residuals = residuals.first(kept);
    }
    KeyCounts& out = counts[leaf] = {};
    if (bytes_known == 0) {  // Every row matches both.
      for (const auto [weight, key] : residuals) out.weights[0][NextKeyByte(key, 0)] += weight;
      std::ranges::copy(out.weights[0], out.weights[1]);
      return;
    }
    for (const auto [weight, key] : residuals) {
      for (int which = 0; which < 2; ++which) {
        out.weights[which][NextKeyByte(key, bytes_known)] +=
            prefixes.Matches(which, key, bytes_known) ? weight : 0;
      }
    }
  });
}

}  // namespace muster
