// Moved.
#pragma once

#include "worker/daemon/job/load_options.h"
