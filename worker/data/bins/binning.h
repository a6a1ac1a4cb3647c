// One feature's bins, by LightGBM's rules.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/data/options.h"

namespace muster {

// One feature's values in the sampled rows, in any order. NaN is missing.
struct SampledValues {
  std::vector<double> listed;
  int64_t num_absent = 0;  // More rows, which a sparse file leaves out.
  double absent_value = 0;
};

struct BinChoice {
  FeatureBins bins;
  double stored_share = 1;   // Of the rows, those that bins.storage keeps.
  double binned_share = 1;   // Of a categorical feature's values, those outside bin 0.
  bool is_too_rare = false;  // It has one bin because of BinningParams::min_data_in_leaf.
};

// The absent value must be zero. params.min_data_in_leaf counts rows of the sample.
BinChoice FindNumberBins(SampledValues sample, const BinningParams& params);

// Values count as their whole part, and as missing unless that is from 0 to below `num_codes`.
BinChoice FindCategoryBins(const SampledValues& sample, int num_codes, const BinningParams& params);

}  // namespace muster
