#include "worker/tree/cpu/rows/residual_counter.h"

#include <algorithm>
#include <numeric>

#include "worker/simd/vectorize.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

MUSTER_VECTORIZED void Measure(const double* labels, const double* scores,
                               std::span<uint32_t> keys) {
  for (size_t row = 0; row < keys.size(); ++row) keys[row] = ResidualKey(labels[row], scores[row]);
}

}  // namespace

void ResidualCounter::Collect(const RowPartition& partition, std::span<const LeafPart> parts,
                              size_t leaves, const double* labels, const double* scores) {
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
  keys_.resize(ThreadCount());
  by_leaf_.clear();
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    by_leaf_.emplace_back(residuals_.data() + starts[leaf * segments],
                          residuals_.data() + starts[(leaf + 1) * segments]);
  }

  ParallelFor(segments, [&](int64_t segment, int thread) {
    // The segment is read in order, and then gathered from the cache.
    const int64_t first = partition.first_row(segment);
    keys_[thread].resize(partition.SegmentSize(segment));
    Measure(labels + first, scores + first, keys_[thread]);
    const uint32_t* const keys = keys_[thread].data();
    for (const LeafPart& part : parts) {
      const auto rows = partition.rows(part.node, segment);
      size_t& start = starts[part.leaf * segments + segment];
      Residual* out = residuals_.data() + start;
      for (const uint16_t row : rows) {
        // In one store.
        *out++ = std::bit_cast<Residual>(keys[row] | static_cast<uint64_t>(first + row) << 32);
      }
      start += rows.size();
    }
  });
}

template <typename WeightOf>
void ResidualCounter::CountLeaf(std::span<Residual>& residuals, KeyPrefixes prefixes,
                                int bytes_known, WeightOf weight_of, KeyCounts& counts) {
  const std::span<Residual> all = residuals;
  counts = {};
  if (bytes_known == 0) {
    // Every row matches both prefixes. Most share a few first bytes, so rows take turns among
    // several counts, and one addition need not wait for the last.
    constexpr size_t kTurns = 4;
    int64_t turns[256][kTurns] = {};
    for (size_t i = 0; i < all.size(); ++i) {
      turns[NextKeyByte(all[i].key, 0)][i % kTurns] += weight_of(all[i].row);
    }
    for (int byte = 0; byte < 256; ++byte) {
      counts.weights[0][byte] = counts.weights[1][byte] =
          std::reduce(turns[byte], turns[byte] + kTurns);
    }
    return;
  }
  size_t kept = 0;
  for (const Residual residual : all) {
    all[kept] = residual;
    kept += static_cast<size_t>(prefixes.Matches(0, residual.key, bytes_known)) |
            static_cast<size_t>(prefixes.Matches(1, residual.key, bytes_known));
  }
  residuals = all.first(kept);
  for (const auto [key, row] : residuals) {
    for (int which = 0; which < 2; ++which) {
      counts.weights[which][NextKeyByte(key, bytes_known)] +=
          prefixes.Matches(which, key, bytes_known) ? weight_of(row) : 0;
    }
  }
}

void ResidualCounter::Count(std::span<const KeyPrefixes> leaves, int bytes_known, RowValues values,
                            bool weighted, KeyCounts* counts) {
  ParallelFor(std::ssize(leaves), [&](int64_t leaf, int /*thread*/) {
    std::span<Residual>& residuals = by_leaf_[leaf];
    const auto count = [&](auto weight_of) {
      CountLeaf(residuals, leaves[leaf], bytes_known, weight_of, counts[leaf]);
    };
    if (weighted || residuals.empty()) {
      count([values](uint32_t row) { return values[row].hessian; });
    } else {
      count([weight = values[0].hessian](uint32_t /*row*/) { return weight; });
    }
  });
}

}  // namespace muster
