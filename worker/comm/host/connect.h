// Opening a host communicator.
#pragma once

#include <cstddef>

#include "worker/comm/open.h"

namespace muster {

enum class Transports { kSharedMemory, kGloo, kBoth };

CommunicatorOrError OpenHost(Transports transports, Rendezvous& rendezvous,
                             const CommunicatorOptions& options);

// The piece size for a group of `size` when the options leave it open.
size_t DefaultPieceBytes(int size, bool one_host);

}  // namespace muster
