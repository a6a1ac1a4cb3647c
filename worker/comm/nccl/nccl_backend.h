// The NCCL backend. In a build without the CUDA toolkit, every function here is
// FAILED_PRECONDITION.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "worker/comm/open.h"

struct ncclComm;

namespace muster {

CommunicatorOrError OpenNccl(Rendezvous& rendezvous, const CommunicatorOptions& options);

// The 128 bytes of a new ncclUniqueId: a secret, and a listener in this process that serves one
// attempt to connect. Needs no GPU.
absl::StatusOr<std::string> MakeNcclUniqueId(const CommunicatorOptions& options);

// The ncclComm_t under a communicator of this backend. It is non-blocking, so a call on it may
// return ncclInProgress. `comm` keeps it, and frees it on failure: ask again after any error.
absl::StatusOr<ncclComm*> RawNcclCommunicator(Communicator& comm);

}  // namespace muster
