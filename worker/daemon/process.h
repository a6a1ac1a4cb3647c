// Moved.
#pragma once

#include "common/process.h"
