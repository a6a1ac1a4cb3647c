#include "worker/tree/parallel.h"

#include <algorithm>
#include <atomic>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace muster {

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t task, int thread)> run) {
  std::atomic<int64_t> next = 0;
  const auto drain = [&](int thread) {
    for (int64_t task = next++; task < count; task = next++) run(task, thread);
  };
  const auto threads = static_cast<int>(std::min<int64_t>(count, ThreadCount()));
  if (threads <= 1) return drain(0);
  tbb::parallel_for(0, threads, drain, tbb::simple_partitioner());
}

void ParallelRanges(int64_t count, int64_t step,
                    absl::FunctionRef<void(int64_t begin, int64_t end, int thread)> run) {
  ParallelFor((count + step - 1) / step, [&](int64_t task, int thread) {
    run(task * step, std::min(count, (task + 1) * step), thread);
  });
}

}  // namespace muster
