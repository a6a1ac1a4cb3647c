#pragma once

#include <memory>
#include <span>

#include "worker/tree/cuda/gpu_arrays.h"
#include "worker/tree/cuda/gpu_queue.h"
#include "worker/tree/eval/scored_rows.h"

namespace muster {

// The arguments outlive the result, which cannot be used if `arrays` has failed by then.
std::unique_ptr<ScoredRows> MakeCudaScoredRows(const EvaluatedSet& set,
                                               std::span<const FeatureBins> features,
                                               const Loss& loss, GpuArrays& arrays,
                                               GpuQueue& queue);

}  // namespace muster
