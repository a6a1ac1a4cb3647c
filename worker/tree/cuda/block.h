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

// Calls work(i) in one phase for each i from `first` that is below both first + count and `end`.
template <int kThreads, typename Block, typename Work>
MUSTER_HOST_DEVICE void ForEach(Block& block, uint32_t first, uint32_t count, uint32_t end,
                                Work work) {
  block.Phase([&](int thread) {
    for (uint32_t i = thread; i < count && first + i < end; i += kThreads) work(first + i);
  });
}

// Blocks are dealt to the jobs of a launch in order: job j has those from jobs[j].first_block on.
template <typename Job>
struct JobList {
  const Job* jobs;
  int count;

  MUSTER_HOST_DEVICE int Find(uint32_t block) const {
    return LastWhere(count, [&](uint32_t j) { return jobs[j].first_block <= block; });
  }
};

// Calls put(i, get(0) + ... + get(i), the sum of all) for each i below `count`. A thread takes a
// run of them, and calls get(i) twice, both times before put(i). `runs` has an element per thread.
template <typename Block, typename T, int kThreads, typename Get, typename Put>
MUSTER_HOST_DEVICE void RunningTotals(Block& block, T (&runs)[2][kThreads], int count, Get get,
                                      Put put) {
  static_assert(kThreads == 256, "an even number of steps leaves the result in runs[0]");
  const int length = (count + kThreads - 1) / kThreads;
  block.Phase([&](int thread) {
    T sum{};
    for (int i = thread * length; i < (thread + 1) * length && i < count; ++i) sum = sum + get(i);
    runs[0][thread] = sum;
  });
  for (int step = 1, from = 0; step < kThreads; step *= 2, from = 1 - from) {
    block.Phase([&](int i) {
      runs[1 - from][i] = i >= step ? runs[from][i] + runs[from][i - step] : runs[from][i];
    });
  }
  block.Phase([&](int thread) {
    T sum = thread > 0 ? runs[0][thread - 1] : T{};
    for (int i = thread * length; i < (thread + 1) * length && i < count; ++i) {
      sum = sum + get(i);
      put(i, sum, runs[0][kThreads - 1]);
    }
  });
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
