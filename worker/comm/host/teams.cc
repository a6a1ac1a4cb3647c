#include "worker/comm/host/teams.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace muster {
namespace {

constexpr size_t kMaxTeam = 8;

using Partition = std::vector<std::vector<int>>;

Partition Split(const std::vector<int>& ranks, std::span<const int> hosts) {
  std::map<int, std::vector<int>> by_host;
  for (const int rank : ranks) by_host[hosts[rank]].push_back(rank);
  Partition teams;
  if (by_host.size() > 1 && by_host.size() < ranks.size()) {
    for (auto& [host, members] : by_host) teams.push_back(std::move(members));
  } else {
    teams.resize((ranks.size() + kMaxTeam - 1) / kMaxTeam);
    for (size_t i = 0; i < ranks.size(); ++i) {
      teams[i * teams.size() / ranks.size()].push_back(ranks[i]);
    }
  }
  return teams;
}

Team TeamOf(int rank, const Partition& teams) {
  for (const std::vector<int>& members : teams) {
    const auto found = std::ranges::find(members, rank);
    if (found != members.end()) return {members, static_cast<int>(found - members.begin())};
  }
  return {};
}

}  // namespace

Team WholeGroup(int rank, int size) {
  Team team{std::vector<int>(size), rank};
  std::iota(team.ranks.begin(), team.ranks.end(), 0);
  return team;
}

std::vector<Stage> PlanStages(int rank, std::span<const int> hosts, int max_lanes) {
  std::vector<Stage> stages;
  std::vector<int> ranks = WholeGroup(rank, hosts.size()).ranks;
  while (true) {
    const Partition teams = Split(ranks, hosts);
    Stage& stage = stages.emplace_back(Stage{TeamOf(rank, teams)});
    if (teams.size() == 1) return stages;
    stage.lanes = max_lanes;
    for (const auto& members : teams) stage.lanes = std::min<int>(stage.lanes, members.size());
    if (stage.team.self >= stage.lanes) return stages;
    ranks.clear();
    for (const auto& members : teams) ranks.push_back(members[stage.team.self]);
  }
}

}  // namespace muster
