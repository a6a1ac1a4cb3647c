// The terms that kernels are written in, so that a test can run them without a GPU.
//
// A kernel is a struct of arguments with kThreads, a type Shared, and
//   template <typename Block> void operator()(Block& block, Shared& shared) const;
// which runs once for each block. Threads do their work in phases: block.Phase(f) calls f(thread)
// on every thread and then waits for them all. Code outside a phase is the same for every thread,
// and writes no memory. block.index() is the block's place in the launch.
#pragma once

#include <cstdint>

#include "worker/tree/portable_math.h"

namespace muster {

// Returns the value before the addition.
MUSTER_HOST_DEVICE uint32_t AtomicAdd(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&target, value);
#else
  return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
#endif
}

MUSTER_HOST_DEVICE void AtomicAdd(int64_t& target, int64_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&target), static_cast<unsigned long long>(value));
#else
  __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
#endif
}

// Makes values[0][i] the sum of values[0][0..i]. values[1] is scratch. One thread per element.
template <typename Block, typename T, int kSize>
MUSTER_HOST_DEVICE void RunningTotals(Block& block, T (&values)[2][kSize]) {
  static_assert(kSize == 256, "an even number of steps leaves the result in values[0]");
  for (int step = 1, from = 0; step < kSize; step *= 2, from = 1 - from) {
    block.Phase([&](int i) {
      values[1 - from][i] = i >= step ? values[from][i] + values[from][i - step] : values[from][i];
    });
  }
}

// Leaves in values[0] the value that Beats the others. One thread per element.
template <typename Block, typename T, int kSize>
MUSTER_HOST_DEVICE void KeepBest(Block& block, T (&values)[kSize]) {
  for (int half = kSize / 2; half > 0; half /= 2) {
    block.Phase([&](int i) {
      if (i < half && values[i + half].Beats(values[i])) values[i] = values[i + half];
    });
  }
}

}  // namespace muster
