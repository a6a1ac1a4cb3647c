#include "client/run/variables.h"

#include <cstdlib>

#include <absl/strings/str_format.h>

#include "client/run/private_coordinator.h"

namespace muster::run {

std::string WorldOfRanks(const std::string& world, uint64_t epoch) {
  return absl::StrFormat("%s.%d", world, epoch);
}

Variables LastingVariables(const NodeOptions& options, int local_rank) {
  const MemberOptions& member = options.member;
  Variables variables = {
      {"LOCAL_RANK", std::to_string(local_rank)},
      {"LOCAL_WORLD_SIZE", std::to_string(options.per_node)},
      {"ROLE_NAME", "default"},
      {"TORCHELASTIC_RUN_ID", options.world},
      {"TORCHELASTIC_MAX_RESTARTS", std::to_string(options.max_restarts)},
      // So rank 0 serves PyTorch's store, and `@record` writes to standard error.
      {"TORCHELASTIC_USE_AGENT_STORE", "False"},
      {"TORCHELASTIC_ERROR_FILE", ""},

      // To the library, an empty variable is an absent one.
      {"MUSTER_COORDINATOR", member.coordinator.ToString()},
      {"MUSTER_TOKEN_FILE", member.credentials.token_file},
      {"MUSTER_TLS_CA", member.credentials.tls_ca},
      {"MUSTER_TLS_CERT", member.credentials.tls_cert},
      {"MUSTER_TLS_KEY", member.credentials.tls_key},
      {"MUSTER_INSECURE", member.credentials.insecure ? "1" : ""},
      {"MUSTER_MIN_WORLD_SIZE", ""},
      {"MUSTER_ZONE", member.zone},
      {"MUSTER_RACK", member.rack},
      {"MUSTER_HOST", member.host},
      {"MUSTER_BIND", member.local_address},
  };
  if (options.private_coordinator) {
    variables.emplace(kPrivateCoordinatorVariable, member.coordinator.ToString());
  }
  const auto set_unless_given = [&](const char* name) {
    if (std::getenv(name) == nullptr) variables.emplace(name, "1");
  };
  set_unless_given("TORCH_NCCL_ASYNC_ERROR_HANDLING");
  set_unless_given("PYTHONUNBUFFERED");  // torchrun starts `python -u`.
  if (options.per_node > 1) set_unless_given("OMP_NUM_THREADS");
  return variables;
}

Variables VariablesOfRank(const NodeOptions& options, const Plan& plan, uint64_t epoch,
                          int local_rank) {
  const std::string rank = std::to_string(plan.first_rank + local_rank);
  const std::string world_size = std::to_string(plan.world_size);
  Variables variables = {
      {"RANK", rank},
      {"WORLD_SIZE", world_size},
      {"GROUP_RANK", std::to_string(plan.node_rank)},
      {"GROUP_WORLD_SIZE", std::to_string(plan.nodes)},
      {"ROLE_RANK", rank},
      {"ROLE_WORLD_SIZE", world_size},
      {"MASTER_ADDR", plan.master.host},
      {"MASTER_PORT", std::to_string(plan.master.port)},
      {"TORCHELASTIC_RESTART_COUNT", std::to_string(plan.attempt.restarts())},
      {"MUSTER_WORLD", WorldOfRanks(options.world, epoch)},
      {"MUSTER_WORLD_SIZE", world_size},
      {"MUSTER_RANK", rank},
  };
  variables.merge(LastingVariables(options, local_rank));
  return variables;
}

}  // namespace muster::run
