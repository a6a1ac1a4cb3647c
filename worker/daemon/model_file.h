// Moved.
#pragma once

#include "worker/daemon/job/model_file.h"
