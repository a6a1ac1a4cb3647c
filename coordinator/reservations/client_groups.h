// A client's calls on groups that need no worker.
#pragma once

#include <absl/status/statusor.h>

#include "coordinator/worlds/world.h"

namespace muster::coordinator {

// `world` is a reserved one.
absl::StatusOr<v1::CreateGroupsResponse> CreateClientGroups(World& world,
                                                            const v1::CreateGroupsRequest& request);

absl::StatusOr<v1::RankInfo> DescribeRank(World& world, const v1::LookUpRankRequest& request);

}  // namespace muster::coordinator
