// One feature's bins, by LightGBM's rules for numbers.
#pragma once

#include <vector>

#include "worker/data/dataset.h"
#include "worker/data/load.h"

namespace muster {

// The result does not depend on the order of `sample`, in which NaN is missing.
FeatureBins FindBins(std::vector<double> sample, const BinningParams& params);

}  // namespace muster
