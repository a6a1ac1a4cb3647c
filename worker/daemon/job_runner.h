// Moved.
#pragma once

#include "worker/daemon/job/runner.h"
