#pragma once

#include "worker/data/ranks/peers.h"
