#pragma once

#include <cstdint>
#include <string>

#include "client/run/node_options.h"
#include "client/run/roll_call.h"
#include "common/process.h"

namespace muster::run {

// The world that an attempt's processes form if they use Muster's library.
std::string WorldOfRanks(const std::string& world, uint64_t epoch);

// What torchrun sets for a process, and what Muster's library needs: the part that is the same in
// every attempt, and all of it.
Variables LastingVariables(const NodeOptions& options, int local_rank);
Variables VariablesOfRank(const NodeOptions& options, const Plan& plan, uint64_t epoch,
                          int local_rank);

}  // namespace muster::run
