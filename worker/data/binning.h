// One feature's bins, by LightGBM's rules for numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/data/load.h"

namespace muster {

// The result does not depend on the order of `sample`, in which NaN is missing.
FeatureBins FindBins(std::vector<double> sample, const BinningParams& params);

// Writes the bin of each value to `out`.
void BinValues(const FeatureBins& bins, std::span<const double> values, uint8_t* out);

}  // namespace muster
