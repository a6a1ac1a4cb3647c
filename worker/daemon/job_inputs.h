// Moved.
#pragma once

#include "worker/daemon/job/inputs.h"
