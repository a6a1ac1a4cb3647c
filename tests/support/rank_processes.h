// Ranks as forked processes.
#pragma once

#include <functional>
#include <vector>

#include "tests/support/ranks.h"

namespace muster {

// Runs `body` in `size` child processes, which can open the whole world and the given `groups`.
// Returns each one's end as a shell reports it: 0, 1 after a failed assertion or an exception, or
// 128 plus a signal. The caller must have no other thread.
std::vector<int> RunProcesses(int size, const std::function<void(TestRank&)>& body,
                              const std::vector<std::vector<int>>& groups = {});

// NCCL refuses two ranks on one GPU of one host, so each rank poses as a host of its own.
void PoseAsHost(int rank);

}  // namespace muster
