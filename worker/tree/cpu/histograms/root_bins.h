// A root holds a third of the rows that a tree's histograms are built from. They are the same rows
// in every tree, so for some losses its bins can be had with less than an addition for each.
#pragma once

#include <cstddef>

#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"

namespace muster {

// The sums over all rows in each bin of each column of a ByteTiles.
struct RootBins {
  const GradientSum* sums = nullptr;  // Null if they are not known.
  size_t stride = 1;

  const GradientSum& at(size_t column, int bin) const {
    return sums[(column * kByteBins + bin) * stride];
  }
};

}  // namespace muster
