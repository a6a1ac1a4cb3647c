#pragma once

#include <absl/status/status.h>

#include "proto/job.pb.h"
#include "worker/daemon/job/reporter.h"
#include "worker/member/world.h"

namespace muster {

class DataRoots;
class Gpu;

// One rank's part in a job: loads its rows and trains, on `gpu` unless that is null. It goes on
// from the stored trees, and rank 0 reports the model. `max_threads` is WorkerOptions::threads.
absl::Status RunJob(const v1::JobSpec& spec, const DataRoots& roots, World& world,
                    JobReporter& reporter, Gpu* gpu, int max_threads);

}  // namespace muster
