#include "worker/data/table/tasks.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <utility>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace muster {

Fault RunTableTasks(const TableOptions& options, size_t num_tasks,
                    const std::function<int64_t(size_t)>& least_row,
                    const std::function<Fault(size_t, Scratch&)>& task) {
  std::mutex mutex;
  Fault first{.row = std::numeric_limits<int64_t>::max()};
  size_t first_task = 0;
  std::atomic<size_t> next = 0;
  const size_t threads = std::min<size_t>(tbb::this_task_arena::max_concurrency(), num_tasks);
  // Tasks start in order, so that a fault spares the work on all that follows it.
  tbb::parallel_for(size_t{0}, threads, [&](size_t) {
    Scratch scratch;
    for (size_t i = next++; i < num_tasks; i = next++) {
      Fault fault{options.interrupted(), -1};
      if (fault.status.ok()) fault = task(i, scratch);
      const std::lock_guard lock(mutex);
      if (!fault.status.ok() && std::pair(fault.row, i) < std::pair(first.row, first_task)) {
        first = std::move(fault);
        first_task = i;
      }
      if (const size_t coming = next; coming < num_tasks && least_row(coming) > first.row) return;
    }
  });
  return first;
}

absl::Status RunInOrder(const TableOptions& options, size_t num_tasks, int64_t first,
                        const std::function<absl::Status(size_t, Scratch&)>& task) {
  const auto order = [first](size_t i) { return first + static_cast<int64_t>(i); };
  const Fault fault = RunTableTasks(options, num_tasks, order, [&](size_t i, Scratch& scratch) {
    return Fault{task(i, scratch), order(i)};
  });
  return options.peers.FirstError(fault.status, fault.row);
}

}  // namespace muster
