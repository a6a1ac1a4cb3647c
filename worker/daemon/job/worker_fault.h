#pragma once

#include <absl/status/status.h>

#include "proto/errors.h"
#include "worker/comm/relayed_error.h"

namespace muster {

// For a step that the job's data and parameters cannot be to blame for. An error that would pass
// for theirs, and so fail the job, becomes one that the job can leave behind with its worker.
inline absl::Status AsWorkerFault(const absl::Status& status) {
  if (!IsInputError(status)) return status;
  const absl::Status fault = absl::FailedPreconditionError(status.message());
  return IsRelayed(status) ? Relayed(fault) : fault;
}

}  // namespace muster
