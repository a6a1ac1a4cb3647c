// Opening a communicator on the backend that suits its memory.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "worker/comm/communicator.h"
#include "worker/comm/rendezvous.h"

namespace muster {

class CudaRuntime;

struct CommunicatorOptions {
  Memory memory = Memory::kHost;
  // This host's address on the interface that carries the traffic.
  std::string local_address = "127.0.0.1";
  // The longest that opening, or one operation, may wait for a peer.
  absl::Duration timeout = absl::Minutes(10);
  // For Memory::kCuda: the GPU, and the NCCL library to load.
  int cuda_device = 0;
  std::string nccl_library = "libnccl.so.2";
  // For Memory::kCuda: stands in for the CUDA runtime when not null. Outlives the communicator.
  CudaRuntime* cuda_runtime = nullptr;

  // A name in the BackendRegistry, the same on every rank. Empty means "host" or "nccl", as
  // `memory` requires.
  std::string backend;
  // Ranks with different labels never share memory, even on one host.
  std::string host_label;
  // The most that host ranks pass each other in one step; 0 chooses. Rank 0's value counts.
  size_t piece_bytes = 0;
};

using CommunicatorOrError = absl::StatusOr<std::unique_ptr<Communicator>>;

// Backends by name. A new registry holds the built-in ones:
//   host  shared memory between the ranks of a host, and Gloo between hosts
//   shm   shared memory, or an error
//   gloo  Gloo over TCP, even within a host
//   nccl  NCCL
class BackendRegistry {
 public:
  using Opener = std::function<CommunicatorOrError(Rendezvous&, const CommunicatorOptions&)>;

  BackendRegistry();

  // ALREADY_EXISTS if the name is taken.
  absl::Status Register(const std::string& name, Memory memory, Opener open);

  // Called by every rank of the group. The communicator has carried a first operation on return.
  CommunicatorOrError Open(Rendezvous& rendezvous, const CommunicatorOptions& options) const;

 private:
  struct Backend {
    Memory memory;
    Opener open;
  };

  std::map<std::string, Backend> backends_;
};

// BackendRegistry::Open with the built-in backends.
CommunicatorOrError OpenCommunicator(Rendezvous& rendezvous, const CommunicatorOptions& options);

// A host communicator for a group of one.
std::unique_ptr<Communicator> MakeSoloCommunicator();

}  // namespace muster
