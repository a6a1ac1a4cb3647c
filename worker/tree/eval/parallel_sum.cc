#include "worker/tree/eval/parallel_sum.h"

#include <algorithm>
#include <vector>

#include "worker/tree/parallel.h"

namespace muster {

ExactSum ParallelSum(int64_t count,
                     absl::FunctionRef<void(int64_t first, std::span<double> terms)> terms_of) {
  struct alignas(64) ThreadSum : ExactSum {};
  std::vector<ThreadSum> threads(ThreadCount());
  ParallelRanges(count, kTermsAtOnce, [&](int64_t begin, int64_t end, int thread) {
    double storage[kTermsAtOnce];
    const std::span terms(storage, end - begin);
    terms_of(begin, terms);
    for (const double term : terms) threads[thread].Add(term);
  });
  ExactSum all;
  for (const ExactSum& sum : threads) all.Add(sum);
  return all;
}

}  // namespace muster
