// The conformance suite on every backend, with ranks as threads.
#include <string>
#include <tuple>

#include <gtest/gtest.h>

#include "tests/support/nccl_double.h"
#include "tests/worker/comm/host_rig.h"

namespace muster {
namespace {

// The backend and the number of ranks. "mixed" has shared memory within two hosts, and Gloo
// between.
class Conformance : public testing::TestWithParam<std::tuple<std::string, int>> {
 protected:
  void Check(void (*check)(Rig&)) {
    const std::string& backend = std::get<0>(GetParam());
    const int size = std::get<1>(GetParam());
    const bool nccl = backend == "nccl";
    if (nccl && !NcclDoubleOptions()) GTEST_SKIP() << "this build has no NCCL backend";
    RunWorld(size, [&](TestRank& self) {
      CommunicatorOptions options = nccl ? *NcclDoubleOptions() : TestCommunicatorOptions();
      options.backend = backend == "mixed" ? "host" : backend;
      if (backend == "mixed") options.host_label = std::to_string(self.rank() % 2);
      // With short pieces, the suite's longest buffers take many steps.
      if (size % 2 == 1) options.piece_bytes = 16 << 10;
      HostRig rig(self, options);
      check(rig);
    });
    if (nccl) {
      EXPECT_EQ(NcclDoubleOpenHandles(), 0);
    }
  }
};

class Faults : public Conformance {};

TEST_P(Conformance, Collectives) { Check(CheckCollectives); }
TEST_P(Conformance, OverlappingGroups) { Check(CheckOverlappingGroups); }
TEST_P(Faults, Timeout) { Check(CheckTimeout); }
TEST_P(Faults, Abort) { Check(CheckAbort); }
TEST_P(Faults, LostPeer) { Check(CheckLostPeer); }

std::string TestName(const testing::TestParamInfo<Conformance::ParamType>& info) {
  return std::get<0>(info.param) + "_" + std::to_string(std::get<1>(info.param));
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance,
                         testing::Combine(testing::Values("shm", "gloo", "mixed", "nccl"),
                                          testing::Range(1, 6)),
                         TestName);
INSTANTIATE_TEST_SUITE_P(Backends, Faults,
                         testing::Values(std::tuple("shm", 2), std::tuple("gloo", 2),
                                         std::tuple("mixed", 5), std::tuple("nccl", 2)),
                         TestName);

}  // namespace
}  // namespace muster
