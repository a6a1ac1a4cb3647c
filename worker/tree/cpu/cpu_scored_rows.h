#pragma once

#include <memory>
#include <span>

#include "worker/tree/eval/scored_rows.h"

namespace muster {

// Works in the caller's oneTBB arena. The arguments outlive the result.
std::unique_ptr<ScoredRows> MakeCpuScoredRows(const EvaluatedSet& set,
                                              std::span<const FeatureBins> features,
                                              const Loss& loss);

}  // namespace muster
