// Muster's library: worlds, meshes, groups and collectives. Start at World::Join.
#pragma once

#include "common/status.h"
#include "common/tensor_layout.h"
#include "worker/comm/best_records.h"
#include "worker/comm/host_collectives.h"
#include "worker/member/world.h"
