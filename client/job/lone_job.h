// A job for one CPU worker in this process. It has nobody to gather and nothing to recover from, so
// it does without a coordinator, whose start would take longer than a small table's training.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "proto/job.pb.h"

namespace muster {

struct FinishedJob {
  v1::Job job;
  std::string model;
};

// Shows the job's progress on standard error. A failed job is ABORTED, with its own message.
absl::StatusOr<FinishedJob> RunLoneJob(const v1::JobSpec& spec);

}  // namespace muster
