#pragma once

#include <optional>
#include <string>

#include <absl/time/time.h>

#include "common/credentials.h"
#include "worker/comm/open.h"

namespace muster {

// A field that is left empty takes the value of the variable beside it, and else its default.
struct JoinOptions {
  // HOST:PORT. Without one, the process is a world of one.
  std::string coordinator;  // MUSTER_COORDINATOR
  Credentials credentials;
  // Processes that give the same name form one world. Default: "default".
  std::string world;  // MUSTER_WORLD
  // Required with a coordinator.
  std::optional<int> size;  // MUSTER_WORLD_SIZE
  // Makes `size` the most, and lets the world start with this many once no more members come.
  std::optional<int> min_size;  // MUSTER_MIN_WORLD_SIZE
  // By default, ranks follow zone, rack and host in natural order, then the GPU.
  std::optional<int> rank;  // MUSTER_RANK
  std::string zone;         // MUSTER_ZONE
  std::string rack;         // MUSTER_RACK
  std::string host;         // MUSTER_HOST

  // The GPU for collectives on GPU memory. Default: the local rank. All members give one, or none.
  std::optional<int> cuda_device;  // MUSTER_CUDA_DEVICE
  // This host's address for its peers. Default: the one toward the coordinator.
  std::string bind;          // MUSTER_BIND
  std::string nccl_library;  // MUSTER_NCCL_LIBRARY
  // The longest that any call waits for the coordinator or a peer. Default: 10 minutes.
  std::optional<absl::Duration> timeout;  // MUSTER_TIMEOUT, in seconds

  // Names in `backends`, the same on every rank. Default: "host" and "nccl".
  std::string host_backend;  // MUSTER_HOST_BACKEND
  std::string cuda_backend;  // MUSTER_CUDA_BACKEND
  BackendRegistry backends;
};

}  // namespace muster
