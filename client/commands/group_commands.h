// `muster group`, with its arguments as typed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/cluster/contact.h"

namespace muster {

struct GroupArguments {
  Contact coordinator;
  std::string world;
  std::string group;
  bool json = false;

  // To create groups.
  std::vector<int> ranks;
  std::vector<std::string> along;
  std::string tensor_map;

  // To look up a rank.
  std::optional<int> rank;
  std::optional<int> group_rank;

  // To run a collective.
  std::string collective;
  std::vector<std::string> inputs;  // Each is a list of numbers.
  std::string type = "float64";
  std::string op = "sum";
  int root = 0;
  int peer = 0;
  std::vector<int> counts;
};

absl::Status RunGroupCreate(const GroupArguments& arguments);
absl::Status RunGroupList(const GroupArguments& arguments);
absl::Status RunGroupDestroy(const GroupArguments& arguments);
absl::Status RunGroupRank(const GroupArguments& arguments);
absl::Status RunGroupRun(const GroupArguments& arguments);

}  // namespace muster
