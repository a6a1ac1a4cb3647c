// Collectives whose right results every rank can work out alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/task.pb.h"
#include "worker/daemon/tasks/operation.h"

namespace muster {

// As in a Task, except that `count` is the length of the larger buffer for an all-gather too.
struct Trial {
  v1::Collective collective;
  int64_t count = 0;
};

// Whether the larger buffer has a block for each rank.
bool CutsIntoBlocks(v1::Collective::Kind kind);

// Every collective with every type and op, on odd lengths and uneven blocks.
std::vector<Trial> SmallTrials(int group_size);
// On float32 and about `bytes`, but at least one element for each block.
Trial EvenTrial(v1::Collective::Kind kind, int group_size, int64_t bytes);

void FillInput(const Trial& trial, const Group& group, Operation& operation);
// Describes the first wrong element of the output, if there is one.
std::optional<std::string> FindFault(const Trial& trial, const Group& group, Operation& operation);

}  // namespace muster
