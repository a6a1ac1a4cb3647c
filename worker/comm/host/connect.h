// Opening a host communicator.
#pragma once

#include <cstddef>

#include "worker/comm/open.h"

namespace muster {

enum class Transports { kSharedMemory, kGloo, kBoth };

CommunicatorOrError OpenHost(Transports transports, Rendezvous& rendezvous,
                             const CommunicatorOptions& options);

// For a group of one.
std::unique_ptr<Communicator> OpenHostAlone();

}  // namespace muster
