// Moved.
#pragma once

#include "coordinator/security/access.h"
