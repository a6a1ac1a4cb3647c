#pragma once

#include <cstdint>
#include <span>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/loader/sets.h"
#include "worker/data/options.h"

namespace muster {

// The size of the binned data, as estimated from the sample.
class Footprint {
 public:
  Footprint(const Sets& sets, std::span<const FeaturePlan> plans);

  // Of the whole training set.
  const ShardSize& table() const { return table_; }

  // What a rank needs to hold `rows` of those and its share of the validation sets, and to train.
  double Bytes(int64_t rows, int num_outputs, const LoadOptions& options) const;

 private:
  const Sets& sets_;
  size_t num_features_;
  ShardSize table_;
  double row_bytes_ = 0;  // Of bins.
};

}  // namespace muster
