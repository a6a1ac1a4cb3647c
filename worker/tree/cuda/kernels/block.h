// The terms that kernels are written in, so that a test can run them without a GPU.
//
// A kernel is a struct of arguments with kName, kThreads, a type Shared, and
//   template <typename Block> void operator()(Block& block, Shared& shared) const;
// which runs once for each block. That code is the same for every thread: it writes no memory, and
// reads only what was written before the last wait. The threads differ only inside these:
//   block.Each(f)    calls f(thread) on every thread
//   block.Phase(f)   does that, and then waits for them all
//   block.Scan(v)    replaces v[t] by v[0] + ... + v[t], returns the sum of all, and waits
//   block.Max(v)     returns the greatest v[t], of uint32_t, and may not wait
// where v is a Local, which has a value for each thread. block.index() is the block's place among
// the block.count() of its launch. A kernel may ask, with kResidentBlocks, for few enough registers
// that a multiprocessor can hold that many of its blocks.
#pragma once

#include <cstdint>

#include "worker/tree/fixed_point.h"
#include "worker/tree/portable_math.h"

#ifdef __CUDA_ARCH__
#define MUSTER_UNROLL _Pragma("unroll")
#define MUSTER_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define MUSTER_UNROLL
#define MUSTER_DO_NOT_UNROLL
#endif

namespace muster {

template <typename Block, typename T>
using Local = typename Block::template Local<T>;

MUSTER_HOST_DEVICE constexpr uint32_t DivideUp(uint64_t items, uint64_t per_part) {
  return (items + per_part - 1) / per_part;
}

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

MUSTER_HOST_DEVICE void AtomicAdd(GradientSum& target, GradientSum value) {
  AtomicAdd(target.gradient, value.gradient);
  AtomicAdd(target.hessian, value.hessian);
}

// Shared memory has no native 64-bit atomic addition, so a sum there is two words and a carry.
MUSTER_HOST_DEVICE void AtomicAdd(uint32_t& low, uint32_t& high, int64_t value) {
  const auto low_part = static_cast<uint32_t>(value);
  const bool carry = AtomicAdd(low, low_part) > ~low_part;
  AtomicAdd(high, static_cast<uint32_t>(value >> 32) + (carry ? 1 : 0));
}
MUSTER_HOST_DEVICE int64_t JoinWords(uint32_t low, uint32_t high) {
  return static_cast<int64_t>(uint64_t{high} << 32 | low);
}

// Calls work(i) in one phase for each i from `first` to end - 1.
template <typename Block, typename Work>
MUSTER_HOST_DEVICE void ForEach(Block& block, uint32_t first, uint32_t end, Work work) {
  block.Phase([&](int thread) {
    for (uint32_t i = first + thread; i < end; i += Block::kThreads) work(i);
  });
}

// The same for this block's share of 0 to count - 1, in a launch of any number of blocks.
template <typename Block, typename Work>
MUSTER_HOST_DEVICE void ForEachInLaunch(Block& block, uint32_t count, Work work) {
  block.Phase([&](int thread) {
    const uint32_t step = block.count() * Block::kThreads;
    for (uint32_t i = block.index() * Block::kThreads + thread; i < count; i += step) work(i);
  });
}

// Calls put(i, get(0) + ... + get(i)) for each i below `count`, and ends as a phase. A thread takes
// a run of them, and calls get(i) twice, both times before put(i).
template <typename T, typename Block, typename Get, typename Put>
MUSTER_HOST_DEVICE void RunningTotals(Block& block, int count, Get get, Put put) {
  // Odd, so that the runs start in different banks of shared memory.
  const int length = (count + Block::kThreads - 1) / Block::kThreads | 1;
  const auto end_of = [&](int t) { return (t + 1) * length < count ? (t + 1) * length : count; };
  Local<Block, T> own;
  Local<Block, T> so_far;
  block.Each([&](int t) {
    own[t] = {};
    for (int i = t * length; i < end_of(t); ++i) own[t] = own[t] + get(i);
    so_far[t] = own[t];
  });
  block.Scan(so_far);
  block.Phase([&](int t) {
    T sum = so_far[t] - own[t];
    for (int i = t * length; i < end_of(t); ++i) {
      sum = sum + get(i);
      put(i, sum);
    }
  });
}

struct Candidate {
  uint64_t key;
  int number;  // Not negative.

  MUSTER_HOST_DEVICE bool operator==(Candidate other) const {
    return key == other.key && number == other.number;
  }
  MUSTER_HOST_DEVICE bool Beats(Candidate other) const {
    return key > other.key || (key == other.key && number < other.number);
  }
};

// The one that Beats the others.
template <typename Block>
MUSTER_HOST_DEVICE Candidate BestOf(Block& block, Local<Block, Candidate>& candidates) {
  const auto max = [&](auto word_of) {
    Local<Block, uint32_t> words;
    block.Each([&](int t) { words[t] = word_of(candidates[t]); });
    return block.Max(words);
  };
  const uint64_t high = max([](Candidate c) { return c.key >> 32; });
  const uint64_t key =
      high << 32 | max([&](Candidate c) { return c.key >> 32 == high ? c.key : 0; });
  return {key, static_cast<int>(~max([&](Candidate c) { return c.key == key ? ~c.number : 0; }))};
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

}  // namespace muster
