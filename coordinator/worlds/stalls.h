// Hang diagnosis: who has reached a join, a barrier or a collective, and who has not.
#pragma once

#include <optional>
#include <vector>

#include "common/clock.h"
#include "coordinator/worlds/gathering.h"
#include "coordinator/worlds/world.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

using Stall = v1::ClusterStatus::Stall;

// A shorter wait is not worth showing.
inline constexpr Duration kShortestStall = std::chrono::seconds(1);

// Takes a member's word of what it is doing.
void NoteActivity(Member& member, const v1::Activity& activity, Instant now);

// The oldest few, oldest first.
std::vector<Stall> FindStalls(const World& world, Instant now);
// What a member of a running world waits in, however briefly.
std::optional<Stall> FindStallOf(const Member& member, Instant now);
// For a gathering that has a member.
Stall DescribeJoin(const Gathering& gathering, Instant now);

}  // namespace muster::coordinator
