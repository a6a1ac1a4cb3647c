// Opening a communicator on the backend that suits its memory.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "worker/comm/communicator.h"
#include "worker/comm/rendezvous.h"

namespace muster {

struct CommunicatorOptions {
  Memory memory = Memory::kHost;
  // This host's address on the interface that carries the traffic.
  std::string local_address = "127.0.0.1";
  // The longest that opening, or one operation, may wait for a peer.
  absl::Duration timeout = absl::Minutes(10);
  // For Memory::kCuda: the GPU, and the NCCL library to load.
  int cuda_device = 0;
  std::string nccl_library = "libnccl.so.2";
};

// Called by every rank of the group. The communicator has carried a first operation on return.
absl::StatusOr<std::unique_ptr<Communicator>> OpenCommunicator(Rendezvous& rendezvous,
                                                               const CommunicatorOptions& options);

}  // namespace muster
