// Moved.
#pragma once

#include "worker/daemon/job/mesh.h"
