#include "tests/support/rank_processes.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <system_error>

#include <gtest/gtest.h>

namespace muster {
namespace {

constexpr int kSignalled = 128;

[[noreturn]] void BeRank(TestRank self, const std::function<void(TestRank&)>& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body(self);
  } catch (const std::exception& error) {
    ADD_FAILURE() << "rank " << self.rank() << ": " << error.what();
    self.Meet(self.all_ranks()).CallOff();
  }
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

}  // namespace

std::vector<int> RunProcesses(int size, const std::function<void(TestRank&)>& body,
                              const std::vector<std::vector<int>>& groups) {
  TestWorld world(size);
  world.Meet(0, TestRank(world, 0).all_ranks());
  for (const std::vector<int>& group : groups) world.Meet(group.front(), group);
  std::fflush(nullptr);
  std::vector<pid_t> children(size);
  for (int rank = 0; rank < size; ++rank) {
    children[rank] = fork();
    if (children[rank] < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (children[rank] == 0) BeRank(TestRank(world, rank), body);
  }
  std::vector<int> ends(size);
  for (int rank = 0; rank < size; ++rank) {
    int status = 0;
    waitpid(children[rank], &status, 0);
    ends[rank] = WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return ends;
}

void PoseAsHost(int rank) {
  setenv("NCCL_HOSTID", ("muster-check-" + std::to_string(rank)).c_str(), /*replace=*/1);
  for (const auto& [name, value] : {std::pair{"NCCL_SOCKET_IFNAME", "lo"},
                                    {"NCCL_NET", "Socket"},
                                    {"NCCL_IB_DISABLE", "1"},
                                    {"NCCL_P2P_DISABLE", "1"},
                                    {"NCCL_SHM_DISABLE", "1"},
                                    {"NCCL_NVLS_ENABLE", "0"},
                                    {"NCCL_MNNVL_ENABLE", "0"},
                                    {"NCCL_RAS_ENABLE", "0"},
                                    {"NCCL_MAX_CTAS", "2"}}) {
    setenv(name, value, /*replace=*/1);
  }
}

}  // namespace muster
