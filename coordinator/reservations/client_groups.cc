#include "coordinator/reservations/client_groups.h"

#include <utility>
#include <vector>

#include "common/status.h"
#include "common/tensor_layout.h"
#include "proto/groups.h"

namespace muster::coordinator {
namespace {

using RankLists = std::vector<std::vector<int>>;

absl::StatusOr<RankLists> ListGroups(const DeviceMatrix& mesh,
                                     const v1::CreateGroupsRequest& request) {
  if (!request.ranks().empty() + !request.axes().empty() + !request.tensor_map().empty() != 1) {
    return InvalidArgument("give exactly one of ranks, axes and a tensor map");
  }
  if (!request.ranks().empty()) return RankLists{{request.ranks().begin(), request.ranks().end()}};
  std::vector<int> axes;
  for (const std::string& axis : request.axes()) {
    MUSTER_ASSIGN_OR_RETURN(axes.emplace_back(), mesh.FindAxis(axis));
  }
  if (axes.empty()) {
    MUSTER_ASSIGN_OR_RETURN(const TensorMap map, TensorMap::Parse(request.tensor_map(), mesh));
    MUSTER_ASSIGN_OR_RETURN(axes, mesh.ReplicaAxes(map.Flatten()));
  }
  return mesh.AllGroupsAlong(axes);
}

}  // namespace

absl::StatusOr<v1::CreateGroupsResponse> CreateClientGroups(
    World& world, const v1::CreateGroupsRequest& request) {
  MUSTER_RETURN_IF_ERROR(CheckName("the group name", request.name()));
  MUSTER_ASSIGN_OR_RETURN(RankLists lists, ListGroups(*world.mesh(), request));
  std::vector<std::pair<std::string, GroupRanks>> groups;
  for (std::vector<int>& list : lists) {
    std::string name = request.name();
    if (request.ranks().empty()) absl::StrAppendFormat(&name, ".%d", list.front());
    MUSTER_ASSIGN_OR_RETURN(GroupRanks ranks,
                            GroupRanks::Create(std::move(list), world.mesh()->size()));
    MUSTER_RETURN_IF_ERROR(world.CheckGroup(name, ranks));
    groups.emplace_back(std::move(name), std::move(ranks));
  }

  v1::CreateGroupsResponse response;
  for (auto& [name, ranks] : groups) {
    v1::CreateGroupsResponse::Group& group = *response.add_groups();
    group.set_name(name);
    group.mutable_ranks()->Assign(ranks.global_ranks().begin(), ranks.global_ranks().end());
    world.AddGroup(name, std::move(ranks));
  }
  return response;
}

absl::StatusOr<v1::RankInfo> DescribeRank(World& world, const v1::LookUpRankRequest& request) {
  if (!request.has_rank() && !request.has_group_rank()) {
    return InvalidArgument("give a rank or a group rank");
  }
  MUSTER_ASSIGN_OR_RETURN(const Group* const group,
                          world.FindGroup(request.group().empty() ? kWorldGroup : request.group()));
  const GroupRanks& ranks = group->ranks();
  MUSTER_ASSIGN_OR_RETURN(
      const int rank, request.has_rank() ? request.rank() : ranks.GlobalRank(request.group_rank()));
  MUSTER_ASSIGN_OR_RETURN(const int group_rank, ranks.GroupRank(rank));

  v1::RankInfo info;
  info.set_rank(rank);
  info.set_group_rank(group_rank);
  info.set_group_size(ranks.size());
  if (world.mesh()) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<int> coordinates, world.mesh()->Coordinates(rank));
    info.mutable_coordinates()->Assign(coordinates.begin(), coordinates.end());
  }
  if (const Member* member = world.members()[rank]) *info.mutable_process() = member->process();
  return info;
}

}  // namespace muster::coordinator
