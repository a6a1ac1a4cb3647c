#include "worker/tree/parallel.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace muster {

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t task, int thread)> run) {
  const auto threads = static_cast<int>(std::min<int64_t>(count, ThreadCount()));
  if (threads <= 1) {
    for (int64_t task = 0; task < count; ++task) run(task, 0);
    return;
  }
  struct alignas(64) Share {
    std::atomic<int64_t> taken = 0;
  };
  std::vector<Share> shares(threads);
  const auto work = [&](int thread) {
    for (int i = 0; i < threads; ++i) {
      const int share = (thread + i) % threads;
      const int64_t begin = share * count / threads;
      const int64_t size = (share + 1) * count / threads - begin;
      std::atomic<int64_t>& taken = shares[share].taken;
      for (int64_t task = 0; taken < size && (task = taken++) < size;) run(begin + task, thread);
    }
  };
  tbb::parallel_for(0, threads, work, tbb::static_partitioner());
}

void ParallelRanges(int64_t count, int64_t step,
                    absl::FunctionRef<void(int64_t begin, int64_t end, int thread)> run) {
  ParallelFor((count + step - 1) / step, [&](int64_t task, int thread) {
    run(task * step, std::min(count, (task + 1) * step), thread);
  });
}

}  // namespace muster
