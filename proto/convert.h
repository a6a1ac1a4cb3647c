// Split into these.
#pragma once

#include "proto/errors.h"
#include "proto/groups.h"
#include "proto/limits.h"
#include "proto/status_words.h"
