// What ranks tell each other about a split.
#pragma once

#include <cstdint>

#include "worker/tree/fixed_point.h"
#include "worker/tree/portable_math.h"

namespace muster {

inline constexpr int kMaxLeftCategories = 64;

enum class SplitKind : uint16_t {
  kMissingLeft,     // Values up to a bin go left, and so do missing ones.
  kMissingRight,    // Values up to a bin go left.
  kOneCategory,     // One bin goes left.
  kLowCategories,   // Some bins go left: those with the lowest mean gradient.
  kHighCategories,  // Likewise, the highest.
};

// The best split known for one node.
struct SplitRecord {
  GradientSum left{};
  GradientSum right{};
  double score = 0;  // Of the two children together. 0 if there is no split.
  int32_t feature = -1;
  SplitKind kind = SplitKind::kMissingLeft;
  uint16_t bin = 0;  // For the last two kinds, how many bins.

  MUSTER_HOST_DEVICE bool found() const { return feature >= 0; }
  MUSTER_HOST_DEVICE bool is_categorical() const { return kind >= SplitKind::kOneCategory; }
  MUSTER_HOST_DEVICE bool groups_categories() const { return kind > SplitKind::kOneCategory; }
  MUSTER_HOST_DEVICE bool Beats(const SplitRecord& other) const {
    return score > other.score || (score == other.score && feature < other.feature);
  }
};

// A split that can be made without its histogram.
struct SplitChoice {
  SplitRecord split;
  uint16_t left_bins[kMaxLeftCategories] = {};  // If it groups categories.
};

}  // namespace muster
