// The parallel work on a table, and its first fault.
#pragma once

#include <cstdint>
#include <functional>

#include <absl/status/status.h>

#include "worker/data/formats/table_file.h"
#include "worker/data/ranks/peers.h"

namespace muster {

struct TableOptions {
  Peers peers;
  FileOptions files;
  // Polled between blocks, from any thread.
  std::function<absl::Status()> interrupted = [] { return absl::OkStatus(); };
};

// Runs this rank's tasks in the caller's oneTBB arena, and returns their first fault. No fault of
// task i is before least_row(i), which never falls.
Fault RunTableTasks(const TableOptions& options, size_t num_tasks,
                    const std::function<int64_t(size_t)>& least_row,
                    const std::function<Fault(size_t, Scratch&)>& task);

// Called by every rank. The first error of any, for tasks that are numbered across ranks, and on
// this one from `first`.
absl::Status RunInOrder(const TableOptions& options, size_t num_tasks, int64_t first,
                        const std::function<absl::Status(size_t, Scratch&)>& task);

}  // namespace muster
