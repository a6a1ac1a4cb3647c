// Which ranks talk to each other at each stage of an all-reduce.
#pragma once

#include <span>
#include <vector>

namespace muster {

// Ranks that all exchange with each other directly.
struct Team {
  std::vector<int> ranks;
  int self = 0;  // this rank's position among them

  int size() const { return static_cast<int>(ranks.size()); }
};

// The team reduces the data into its first `lanes` members, a share each. Each of those goes on to
// the next stage with its counterparts in the other teams, and brings the result back.
struct Stage {
  // In the last stage there is no other team.
  static constexpr int kLast = 0;

  Team team;
  int lanes = kLast;
};

Team WholeGroup(int rank, int size);

// The stages that `rank` takes part in. A host's ranks form a team, so that data crosses the
// network once per host, and more than eight ranks form several, so that messages grow as log n.
std::vector<Stage> PlanStages(int rank, std::span<const int> hosts, int max_lanes);

}  // namespace muster
