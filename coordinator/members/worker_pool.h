#pragma once

#include <set>
#include <string>
#include <vector>

#include "coordinator/members/member.h"
#include "coordinator/members/topology.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

using Hosts = std::set<std::string>;

// The connected workers of one device kind. A call that is to leave out some hosts takes linear
// time.
class WorkerPool {
 public:
  int connected(const Hosts& except = {}) const;
  int idle(const Hosts& except = {}) const;
  // The idle workers, and those that are letting go of a world that has ended. Takes linear time.
  int CountFree() const;

  // Both may be repeated. Add counts the worker as idle unless it is busy.
  void Add(Member& worker);
  void Remove(Member& worker);

  // Takes `count` idle workers for a world, choosing neighbours in the topology.
  std::vector<Member*> Reserve(int count, const Hosts& except = {});

  void Describe(v1::ClusterStatus& status) const;

 private:
  std::set<Member*, TopologyOrder> connected_;
  std::set<Member*, TopologyOrder> idle_;
};

}  // namespace muster::coordinator
