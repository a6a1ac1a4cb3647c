#include "client/python/threads.h"

#include <algorithm>
#include <cstdlib>

#include <absl/strings/numbers.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include "common/container_limits.h"

namespace muster::python {
namespace {

int DefaultThreads(int sharers) {
  static const int cores = UsableCores();
  const char* const limit = std::getenv("OMP_NUM_THREADS");
  if (int threads = 0;
      sharers == 1 && limit != nullptr && absl::SimpleAtoi(limit, &threads) && threads > 0) {
    return threads;
  }
  return std::max(cores / sharers, 1);
}

}  // namespace

absl::Status RunOnThreads(int threads, int sharers, const std::function<absl::Status()>& work) {
  if (threads <= 0) threads = DefaultThreads(sharers);
  return tbb::task_arena(std::min(threads, tbb::info::default_concurrency())).execute(work);
}

}  // namespace muster::python
