#include "worker/comm/host_collectives.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/ranks.h"

namespace muster {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class HostCollectivesTest : public testing::TestWithParam<std::string> {
 protected:
  void RunThree(const std::function<void(Communicator&)>& body) {
    CommunicatorOptions options = TestCommunicatorOptions();
    options.backend = GetParam();
    RunRanks(3, body, options);
  }
};

TEST_P(HostCollectivesTest, Sums) {
  RunThree([](Communicator& comm) {
    std::vector<int64_t> values = {comm.rank(), int64_t{1} << 60};
    ASSERT_EQ(AllReduceSum(comm, values), absl::OkStatus());
    EXPECT_THAT(values, ElementsAre(3, int64_t{3} << 60));
  });
}

TEST_P(HostCollectivesTest, GathersValuesAndUnevenVectors) {
  RunThree([](Communicator& comm) {
    EXPECT_THAT(AllGatherValue(comm, comm.rank() / 2.0).value(), ElementsAre(0, 0.5, 1));
    EXPECT_THAT(AllGatherVectors(comm, std::vector<int>(comm.rank(), 7)).value(),
                ElementsAre(IsEmpty(), ElementsAre(7), ElementsAre(7, 7)));
    EXPECT_THAT(AllGatherStrings(comm, "").value(), ElementsAre("", "", ""));
  });
}

TEST_P(HostCollectivesTest, BroadcastsALongString) {
  const std::string text = std::string(3'000'001, '\0') + "end";
  RunThree([&](Communicator& comm) {
    EXPECT_TRUE(BroadcastString(comm, comm.rank() == 1 ? text : "other", 1).value() == text);
  });
}

INSTANTIATE_TEST_SUITE_P(Backends, HostCollectivesTest, testing::Values("shm", "gloo"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace muster
