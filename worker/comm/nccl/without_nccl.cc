// The NCCL backend in a build without the CUDA toolkit or nccl.h.
#include "worker/comm/nccl/nccl_backend.h"

namespace muster {
namespace {

absl::Status NotBuilt() {
  return absl::FailedPreconditionError(
      "Muster was built without the CUDA toolkit or nccl.h, so it has no NCCL backend");
}

}  // namespace

CommunicatorOrError OpenNccl(Rendezvous&, const CommunicatorOptions&) { return NotBuilt(); }

absl::StatusOr<std::string> MakeNcclUniqueId(const CommunicatorOptions&) { return NotBuilt(); }

absl::StatusOr<ncclComm*> RawNcclCommunicator(Communicator&) { return NotBuilt(); }

}  // namespace muster
