// Moved.
#pragma once

#include "coordinator/security/certificates.h"
