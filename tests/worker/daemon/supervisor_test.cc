// Devices, and the supervisor with shell commands for workers.
#include "worker/daemon/supervisor.h"

#include <future>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "worker/daemon/device.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

absl::StatusOr<std::vector<int>> Select(const char* device, int visible) {
  return SelectGpus(ParseDeviceChoice(device).value(), visible);
}

TEST(DeviceTest, ChoosesGpusAndNeverFallsBackFromCuda) {
  EXPECT_THAT(*Select("auto", 2), ElementsAre(0, 1));
  EXPECT_THAT(*Select("auto", 0), IsEmpty());
  EXPECT_THAT(*Select("cpu", 2), IsEmpty());
  EXPECT_THAT(*Select("cuda:1", 2), ElementsAre(1));
  EXPECT_THAT(Select("cuda", 0).status().ToString(), HasSubstr("no GPU"));
  EXPECT_THAT(Select("cuda:2", 2).status().ToString(), HasSubstr("0 to 1"));
  for (const char* text : {"", "gpu", "cuda:", "cuda:-1", "cuda:x"}) {
    EXPECT_FALSE(ParseDeviceChoice(text).ok()) << text;
  }
}

class SupervisorTest : public testing::Test {
 protected:
  // One slot, whose processes run the scripts in turn.
  Supervisor::Options Running(const std::vector<std::string>& scripts) {
    return {.command =
                [this, scripts](int, Incarnation) {
                  return std::vector<std::string>{"/bin/sh", "-c", scripts.at(causes_.size())};
                },
            .on_exit =
                [this](Incarnation incarnation, const std::string& cause) {
                  incarnations_.insert(incarnation);
                  causes_.push_back(cause);
                },
            .on_give_up = [this](const absl::Status& error) { gave_up_.set_value(error); }};
  }

  std::string AwaitGivingUp(const Supervisor::Options& options) {
    const Supervisor supervisor(options);
    return gave_up_.get_future().get().ToString();
  }

  std::set<Incarnation> incarnations_;
  std::vector<std::string> causes_;
  std::promise<absl::Status> gave_up_;
};

TEST_F(SupervisorTest, ReplacesAProcessUntilOneCannotWork) {
  EXPECT_THAT(AwaitGivingUp(Running({"kill -9 $$", "exit 1"})), HasSubstr("status 1"));
  EXPECT_THAT(causes_, ElementsAre(HasSubstr("killed by signal 9"), HasSubstr("status 1")));
  EXPECT_EQ(incarnations_.size(), 2);
}

TEST_F(SupervisorTest, KillsItsProcessesWhenDestroyed) {
  {
    Supervisor::Options options = Running({"trap '' TERM; exec sleep 100"});
    options.drain_time = std::chrono::milliseconds(10);
    const Supervisor supervisor(options);
  }
  EXPECT_THAT(causes_, ElementsAre("it was shut down"));
}

}  // namespace
}  // namespace muster
