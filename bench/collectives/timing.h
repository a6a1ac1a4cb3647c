// How every contestant's all-reduce is timed. timing.py does the same.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace muster {

// Sums `data` over the ranks, leaving the result there or in another buffer, which it returns.
using AllReduceOnce = std::function<const float*()>;

// The median, over batches of at least 2 ms, of microseconds per call. Rank 0 steers the others
// through the first element, in a call that is not timed.
inline double TimeAllReduce(int rank, std::vector<float>& data, const AllReduceOnce& all_reduce) {
  using Clock = std::chrono::steady_clock;
  constexpr float kGoOn = 0;
  constexpr float kLengthen = 1;
  constexpr float kStop = 2;
  const auto end = Clock::now() + std::chrono::milliseconds(150);
  std::vector<double> samples;
  all_reduce();
  for (int batch = 1;;) {
    const auto start = Clock::now();
    for (int i = 0; i < batch; ++i) all_reduce();
    const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
    samples.push_back(taken.count() / batch);
    const bool enough = samples.size() >= 5 && Clock::now() > end;
    data[0] = rank != 0 ? 0 : enough ? kStop : taken.count() < 2000 ? kLengthen : kGoOn;
    const float order = *all_reduce();
    data[0] = 0;
    if (order == kStop) break;
    if (order == kLengthen) batch *= 2;
    if (order == kLengthen) samples.clear();
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// For each size in bytes, has `prepare` set up an all-reduce of that much, and prints its time.
inline void TimeSizes(int rank, const std::vector<std::string>& sizes,
                      const std::function<AllReduceOnce(std::vector<float>&)>& prepare) {
  for (const std::string& size : sizes) {
    std::vector<float> data(std::stoul(size) / sizeof(float));
    const double microseconds = TimeAllReduce(rank, data, prepare(data));
    if (rank == 0) std::printf("%s %.4f\n", size.c_str(), microseconds);
  }
}

}  // namespace muster
