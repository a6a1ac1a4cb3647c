#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/clock.h"
#include "worker/member/member_options.h"

namespace muster::run {

// See RunArguments.
struct NodeOptions {
  MemberOptions member;
  // Whether the coordinator is this launcher's own.
  bool private_coordinator = false;
  std::string world;
  // Whether the user chose it. If not, its other nodes may be another run of this command.
  bool world_is_named = false;
  int min_nodes = 1;
  int max_nodes = 1;
  int per_node = 1;
  int max_restarts = 0;
  Duration stop_grace{};
  Duration restart_grace{};
  bool prefix = true;
  std::vector<std::string> command;
  // Whether the command has been through WithPreloading.
  bool preloads = false;
  // Of the command as typed. The coordinator gets only this, since words may hold secrets.
  uint64_t command_hash = 0;
};

}  // namespace muster::run
