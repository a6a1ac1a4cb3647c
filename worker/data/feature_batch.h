#pragma once

#include <cstddef>

namespace muster {

// Consecutive rows as trees compare them: numbers, times and category codes. Feature f of row r is
// values[f * stride + r]. It is NaN if missing or an unknown word, and 0 if a LibSVM line omits it.
struct FeatureBatch {
  const double* values = nullptr;
  size_t stride = 0;
  int num_rows = 0;  // From 1 to 256.
};

}  // namespace muster
