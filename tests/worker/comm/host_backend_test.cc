// What the host backends promise beyond the conformance suite.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <future>
#include <limits>
#include <thread>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/file_descriptor.h"
#include "tests/support/rank_processes.h"
#include "tests/worker/comm/host_rig.h"
#include "worker/comm/host/reduction.h"
#include "worker/comm/host/teams.h"
#include "worker/comm/host_collectives.h"

namespace muster {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

CommunicatorOptions OptionsFor(const std::string& backend) {
  CommunicatorOptions options = TestCommunicatorOptions();
  options.backend = backend;
  return options;
}

class HostBackend : public testing::TestWithParam<std::string> {
 protected:
  // Three ranks make `call`, which is told whether to differ. Returns rank 0's error.
  std::string Mismatch(const std::function<absl::Status(Communicator&, float*, bool)>& call) {
    std::string message;
    const auto body = [&](Communicator& comm) {
      std::vector<float> data(1 << 20);
      const absl::Status status = call(comm, data.data(), comm.rank() == 1);
      EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
      EXPECT_EQ(comm.Barrier(nullptr), status);
      if (comm.rank() == 0) message = status.ToString();
    };
    RunRanks(3, body, OptionsFor(GetParam()));
    return message;
  }
};

constexpr DataType kFloat = DataType::kFloat32;
constexpr ReduceOp kSum = ReduceOp::kSum;

TEST_P(HostBackend, DifferentCountsAreAnErrorOnEveryRank) {
  for (const size_t count : {0, 11, 1 << 20}) {
    EXPECT_THAT(Mismatch([&](Communicator& comm, float* data, bool differ) {
                  return comm.AllReduce(data, data, differ ? count : 10, kFloat, kSum, nullptr);
                }),
                AllOf(HasSubstr("rank 0 called all-reduce of 10 float32 by sum"),
                      HasSubstr(absl::StrFormat("rank 1 called all-reduce of %d ", count))));
  }
}

TEST_P(HostBackend, OtherDifferencesAreErrorsToo) {
  EXPECT_THAT(Mismatch([](Communicator& comm, float* data, bool differ) {
                return comm.AllReduce(data, data, 8, differ ? DataType::kInt32 : kFloat, kSum,
                                      nullptr);
              }),
              HasSubstr("8 int32"));
  EXPECT_THAT(Mismatch([](Communicator& comm, float* data, bool differ) {
                return comm.Reduce(data, data, 8, kFloat, differ ? ReduceOp::kMax : kSum, 0,
                                   nullptr);
              }),
              HasSubstr("by max"));
  EXPECT_THAT(Mismatch([](Communicator& comm, float* data, bool differ) {
                return comm.Broadcast(data, 8, kFloat, differ ? 1 : 0, nullptr);
              }),
              HasSubstr("root 1"));
  EXPECT_THAT(Mismatch([](Communicator& comm, float* data, bool differ) {
                const size_t counts[] = {differ ? 2U : 1U, differ ? 1U : 2U, 3};
                return comm.AllGather(data, data + 100, counts, kFloat, nullptr);
              }),
              HasSubstr("all-gather of 6"));
  EXPECT_THAT(Mismatch([](Communicator& comm, float* data, bool differ) {
                return differ ? comm.Barrier(nullptr)
                              : comm.AllToAll(data, data + 9, 1, kFloat, nullptr);
              }),
              HasSubstr("a barrier"));
}

TEST_P(HostBackend, AReceiveShorterThanItsSendIsAnError) {
  const auto body = [](Communicator& comm) {
    std::vector<float> data(comm.rank() == 0 ? 100'000 : 3);
    const absl::Status status = comm.rank() == 0
                                    ? comm.Send(data.data(), data.size(), kFloat, 1, nullptr)
                                    : comm.Receive(data.data(), data.size(), kFloat, 0, nullptr);
    EXPECT_THAT(status.ToString(), HasSubstr("rank 0 called a send of 100000 and a receive of 0"));
  };
  RunRanks(2, body, OptionsFor(GetParam()));
}

TEST_P(HostBackend, ARankMayExitAsSoonAsItsLastCallReturns) {
  const auto body = [&](TestRank& self) {
    Communicator* comm = self.Open(self.all_ranks(), OptionsFor(GetParam())).release();
    std::vector<int64_t> values(200'000, 1);
    EXPECT_EQ(AllReduceSum(*comm, values), absl::OkStatus());
    EXPECT_EQ(values.back(), 3);
  };
  for (int trial = 0; trial < 8; ++trial) ASSERT_THAT(RunProcesses(3, body), Each(0));
}

TEST_P(HostBackend, APeerKilledInTheMiddleOfATransferIsNamed) {
  const auto body = [&](TestRank& self) {
    const auto comm = self.Open(self.all_ranks(), OptionsFor(GetParam()));
    const std::jthread killer([&] {
      absl::SleepFor(absl::Milliseconds(50));
      if (self.rank() == 1) raise(SIGKILL);
    });
    std::vector<int64_t> values(1 << 20);
    absl::Status status;
    while (status.ok()) status = AllReduceSum(*comm, values);
    EXPECT_EQ(status,
              absl::UnavailableError("all-reduce: lost the connection to rank 1 of the group"));
  };
  EXPECT_THAT(RunProcesses(2, body), ElementsAre(0, 128 + SIGKILL));
}

TEST_P(HostBackend, AnAbortStopsATransferThatIsMakingProgress) {
  const auto body = [](Communicator& comm) {
    const std::jthread aborter([&] {
      absl::SleepFor(absl::Milliseconds(20));
      if (comm.rank() == 0) comm.Abort(absl::AbortedError("stop"));
    });
    std::vector<int64_t> values(1 << 20);
    absl::Status status;
    while (status.ok()) status = AllReduceSum(comm, values);
    EXPECT_TRUE(comm.rank() == 0 ? absl::IsAborted(status) : absl::IsUnavailable(status)) << status;
  };
  RunRanks(2, body, OptionsFor(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Backends, HostBackend, testing::Values("shm", "gloo"),
                         [](const auto& info) { return info.param; });

TEST(HostTeams, EveryRankOfALargeGroupGetsTheSameBits) {
  for (const size_t count : {5, 30'011}) {
    const auto body = [&](Communicator& comm) {
      std::vector<double> values(count);
      for (size_t i = 0; i < count; ++i) values[i] = 0.1 * comm.rank() + i;
      ASSERT_EQ(comm.AllReduce(values.data(), values.data(), count, DataType::kFloat64,
                               ReduceOp::kAverage, nullptr),
                absl::OkStatus());
      double error = 0;
      for (size_t i = 0; i < count; ++i) error = std::max(error, std::abs(values[i] - 0.9 - i));
      EXPECT_LT(error, 1e-9);
      const std::string bits(reinterpret_cast<char*>(values.data()), count * sizeof(double));
      EXPECT_TRUE(BroadcastString(comm, bits, 18).value() == bits);
    };
    RunRanks(19, body);
  }
}

TEST(HostTeams, OnlyLanesCrossBetweenHosts) {
  const std::vector<int> hosts = {0, 1, 0, 1, 0};
  const std::vector<Stage> stages = PlanStages(2, hosts, /*max_lanes=*/5);
  ASSERT_EQ(stages.size(), 2);
  EXPECT_THAT(stages[0].team.ranks, ElementsAre(0, 2, 4));
  EXPECT_THAT(stages[1].team.ranks, ElementsAre(2, 3));
  EXPECT_EQ(PlanStages(4, hosts, 5).size(), 1);
  EXPECT_EQ(PlanStages(2, hosts, 1).size(), 1);
  EXPECT_EQ(PlanStages(0, std::vector<int>(512), 1).size(), 3);
}

TEST(SharedMemory, NeedsNoRoomInDevShmAndLeavesNothingThere) {
  constexpr int kNoPrivilege = 77;
  const auto body = [](TestRank& self) {
    const bool isolated = unshare(CLONE_NEWNS) == 0 &&
                          mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                          mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k") == 0;
    if (!isolated) _exit(kNoPrivilege);
    const auto comm = self.Open(self.all_ranks(), OptionsFor("shm"));
    std::vector<int64_t> values(1 << 20, 1);
    EXPECT_EQ(AllReduceSum(*comm, values), absl::OkStatus());
    EXPECT_EQ(values.back(), 2);
    EXPECT_TRUE(std::filesystem::is_empty("/dev/shm"));
  };
  const std::vector<int> ends = RunProcesses(2, body);
  if (ends[0] == kNoPrivilege) GTEST_SKIP() << "making a mount namespace needs privilege";
  EXPECT_THAT(ends, Each(0));
}

TEST(SharedMemory, GivesWayToGlooWhereTheHandshakeFails) {
  const auto body = [](TestRank& self) {
    // With this limit the rank cannot make a link's memory.
    const rlimit no_files{0, 0};
    std::signal(SIGXFSZ, SIG_IGN);
    if (self.rank() == 2) setrlimit(RLIMIT_FSIZE, &no_files);
    EXPECT_TRUE(
        absl::IsFailedPrecondition(self.TryOpen(self.all_ranks(), OptionsFor("shm")).status()));
    EXPECT_THAT(AllGatherValue(*self.Open(self.all_ranks()), self.rank()).value(),
                ElementsAre(0, 1, 2));
  };
  EXPECT_THAT(RunProcesses(3, body), Each(0));
}

// Two network namespaces with the addresses 192.0.2.1 and 192.0.2.2, joined by a veth pair. They
// have no names, so they end with their descriptors. Empty if they cannot be made.
std::vector<FileDescriptor> MakeTwoHosts() {
  std::vector<FileDescriptor> hosts;
  for (int host = 0; host < 2; ++host) {
    if (unshare(CLONE_NEWNET) != 0) return {};
    hosts.emplace_back(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  }
  const std::string join = absl::StrFormat(
      "ip link add wire type veth peer name wire netns /proc/%d/fd/%d", getpid(), hosts[0].get());
  if (std::system(join.c_str()) != 0) return {};
  for (int host = 0; host < 2; ++host) {
    const std::string raise = absl::StrFormat(
        "ip address add 192.0.2.%d/24 dev wire && ip link set wire up && ip link set lo up",
        host + 1);
    if (setns(hosts[host].get(), CLONE_NEWNET) != 0 || std::system(raise.c_str()) != 0) return {};
  }
  return hosts;
}

TEST(NetworkNamespaces, TwoHostsOfTwoRanksConform) {
  // On a thread of its own, so that this one stays in its namespace.
  const std::vector<FileDescriptor> hosts = std::async(std::launch::async, MakeTwoHosts).get();
  if (hosts.empty()) GTEST_SKIP() << "making network namespaces needs privilege and iproute2";
  const auto body = [&](TestRank& self) {
    const int host = self.rank() / 2;
    ASSERT_EQ(setns(hosts[host].get(), CLONE_NEWNET), 0);
    EXPECT_EQ(self.TryOpen(self.all_ranks(), OptionsFor("shm")).status(),
              absl::FailedPreconditionError("ranks 0 and 2 cannot share memory"));
    CommunicatorOptions options;
    options.local_address = absl::StrFormat("192.0.2.%d", host + 1);
    HostRig rig(self, options);
    CheckCollectives(rig);
    CheckOverlappingGroups(rig);
    CheckLostPeer(rig);
  };
  EXPECT_THAT(RunProcesses(4, body, ConformanceGroups(4)), Each(0));
}

// Every value survives a round trip, and every midpoint goes to its even neighbour.
template <typename Half>
void CheckRounding(uint16_t infinity) {
  const auto widen = [](uint16_t bits) { return static_cast<float>(std::bit_cast<Half>(bits)); };
  const auto narrow = [](float value) { return std::bit_cast<uint16_t>(Half(value)); };
  for (uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const float middle = widen(bits) + (widen(bits + 1) - widen(bits)) / 2;
    ASSERT_EQ(narrow(widen(bits)), bits);
    ASSERT_EQ(narrow(-widen(bits)), bits | 0x8000);
    ASSERT_EQ(narrow(middle), bits + bits % 2);
    ASSERT_EQ(narrow(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(narrow(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_EQ(widen(infinity), INFINITY);
  EXPECT_EQ(narrow(INFINITY), infinity);
  EXPECT_EQ(narrow(std::numeric_limits<float>::max()), infinity);
  EXPECT_TRUE(std::isnan(widen(narrow(NAN))));
}

TEST(SixteenBitFloats, RoundToNearestEven) {
  CheckRounding<Float16>(0x7c00);
  CheckRounding<BFloat16>(0x7f80);
  EXPECT_EQ(std::bit_cast<uint16_t>(Float16(1.0F)), 0x3c00);
  EXPECT_EQ(std::bit_cast<uint16_t>(Float16(65519.0F)), 0x7bff);
  EXPECT_EQ(std::bit_cast<uint16_t>(Float16(0x1p-24F)), 1);
  EXPECT_EQ(std::bit_cast<uint16_t>(BFloat16(1.0F)), 0x3f80);
}

template <typename T>
T Reduced(T a, T b, const Reduction& reduction) {
  const std::byte* inputs[] = {reinterpret_cast<std::byte*>(&a), reinterpret_cast<std::byte*>(&b)};
  ReduceInto(reinterpret_cast<std::byte*>(&a), inputs, sizeof(T), reduction);
  return a;
}

TEST(Reduction, HandlesExtremes) {
  EXPECT_EQ(Reduced<int64_t>(INT64_MAX, 1, {DataType::kInt64, kSum}), INT64_MIN);
  EXPECT_EQ(Reduced<uint64_t>(UINT64_MAX, 1, {DataType::kUint64, ReduceOp::kMax}), UINT64_MAX);
  EXPECT_EQ(Reduced<int8_t>(-4, 1, {DataType::kInt8, ReduceOp::kAverage, 2}), -1);
  EXPECT_EQ(Reduced(NAN, 2.0F, {kFloat, ReduceOp::kMin}), 2);
  EXPECT_EQ(Reduced(2.0F, NAN, {kFloat, ReduceOp::kMax}), 2);
  const Float16 large(60000.0F);
  EXPECT_EQ(static_cast<float>(Reduced(large, large, {DataType::kFloat16, ReduceOp::kAverage, 2})),
            60000);
}

}  // namespace
}  // namespace muster
