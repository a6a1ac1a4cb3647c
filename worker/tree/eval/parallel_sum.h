#pragma once

#include <cstdint>
#include <span>

#include <absl/functional/function_ref.h>

#include "worker/tree/eval/exact_sum.h"

namespace muster {

inline constexpr int kTermsAtOnce = 256;

// The sum of `count` terms. `terms_of` writes up to kTermsAtOnce of them from number `first` on,
// and is called from several threads.
ExactSum ParallelSum(int64_t count,
                     absl::FunctionRef<void(int64_t first, std::span<double> terms)> terms_of);

}  // namespace muster
