// What this process's control groups allow it: a container's limits, a systemd unit's or a Slurm
// job's. Both versions of the kernel's interface are read.
#pragma once

namespace muster {

// Infinite if there is no limit.
double MemoryLimitBytes();

// The cores that the process may run on, or its quota of CPU time, rounded up, if that is less.
int UsableCores();

}  // namespace muster
