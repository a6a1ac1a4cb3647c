#pragma once

#include "worker/data/dataset.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/objective.h"

namespace muster {

// Writes the derivatives of every row of the shard at its score, and counts their exponents.
ExponentCounts DifferentiateRows(Objective objective, const Shard& shard, const double* scores,
                                 Derivatives* out);

}  // namespace muster
