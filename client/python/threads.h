#pragma once

#include <functional>

#include <absl/status/status.h>

namespace muster::python {

// Runs `work` in a oneTBB arena of that many threads. Unless `threads` is positive it is this
// process's share of the cores, among `sharers`; a process alone obeys OMP_NUM_THREADS, by which
// joblib and others keep their workers from crowding each other.
absl::Status RunOnThreads(int threads, int sharers, const std::function<absl::Status()>& work);

}  // namespace muster::python
