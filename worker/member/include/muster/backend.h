// For adding a backend: derive from CheckedCommunicator, and register it in JoinOptions::backends.
#pragma once

#include "worker/comm/checked_communicator.h"
#include "worker/comm/open.h"
