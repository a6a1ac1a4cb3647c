// Loops over the threads of the caller's oneTBB arena.
#pragma once

#include <cstdint>

#include <absl/functional/function_ref.h>

namespace muster {

int ThreadCount();

// Runs tasks 0 to count - 1. `thread` is below ThreadCount(), and no two tasks have the same one at
// the same time. Each thread does a run of tasks before it helps with the others', so loops over
// the same rows mostly find them in its cache.
void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t task, int thread)> run);

// The same over ranges of at most `step` that cover 0 to count - 1.
void ParallelRanges(int64_t count, int64_t step,
                    absl::FunctionRef<void(int64_t begin, int64_t end, int thread)> run);

}  // namespace muster
