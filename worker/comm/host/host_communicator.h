// The collectives in host memory, written once over links of any kind.
#pragma once

#include <memory>

#include "worker/comm/communicator.h"
#include "worker/comm/host/wiring.h"

namespace muster {

std::unique_ptr<Communicator> MakeHostCommunicator(Wiring wiring);

}  // namespace muster
