// What a device does to evaluate a model on a set of rows.
#pragma once

#include <absl/status/statusor.h>

#include "worker/tree/binned_tree.h"
#include "worker/tree/eval/evaluated_set.h"
#include "worker/tree/eval/exact_sum.h"
#include "worker/tree/params.h"

namespace muster {

// The scores of this rank's part of an EvaluatedSet.
class ScoredRows {
 public:
  virtual ~ScoredRows() = default;

  virtual void AddTree(int output, const BinnedTree& tree) = 0;
  // This rank's share of the metric's numerator: see metric_terms.h. Every rank calls it.
  virtual absl::StatusOr<ExactSum> SumTerms(Metric metric) = 0;
};

}  // namespace muster
