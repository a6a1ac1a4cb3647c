// Opening communicators, and what is particular to the NCCL backend.
#include "worker/comm/open.h"

#include <dlfcn.h>

#include <cstdlib>
#include <latch>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/status.h"
#include "tests/support/nccl_double.h"
#include "tests/support/rank_processes.h"
#include "worker/comm/host_collectives.h"
#include "worker/comm/nccl/cuda_runtime.h"
#include "worker/comm/nccl/nccl_backend.h"
#include "worker/comm/relayed_error.h"

namespace muster {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Opens two ranks, of which the second changes its options, and expects the same error on both.
void ExpectRefusal(const CommunicatorOptions& options,
                   const std::function<void(CommunicatorOptions&)>& change,
                   const std::string& message) {
  RunWorld(2, [&](TestRank& self) {
    CommunicatorOptions own = options;
    if (self.rank() == 1) change(own);
    EXPECT_THAT(self.TryOpen({0, 1}, own).status().ToString(), HasSubstr(message));
  });
}

TEST(Open, OneRanksMistakeReachesEveryRank) {
  const CommunicatorOptions gloo{.backend = "gloo"};
  ExpectRefusal(gloo, [](auto& own) { own.local_address = ""; }, "rank 1: local address ''");
  ExpectRefusal(gloo, [](auto& own) { own.backend = "shm"; }, "differ in their backend");
  ExpectRefusal(gloo, [](auto& own) { own.piece_bytes = 5; }, "rank 1: piece_bytes");
}

TEST(Open, OnlyTheRankAtFaultHasTheErrorAsItsOwn) {
  RunWorld(2, [](TestRank& self) {
    const absl::Status error =
        self.TryOpen({0, 1}, {.piece_bytes = self.rank() == 1 ? 5U : 0}).status();
    EXPECT_EQ(IsRelayed(Annotate(error, "opening")), self.rank() != 1) << error;
  });
}

// Every built-in backend meets twice before it connects. After the second time this rank freezes,
// and the attempt is called off.
class FreezingRendezvous final : public Rendezvous {
 public:
  FreezingRendezvous(MemoryRendezvous& inner, std::latch& thaw) : inner_(inner), thaw_(thaw) {}

  int rank() const override { return inner_.rank(); }
  int size() const override { return inner_.size(); }
  absl::Status status() const override { return inner_.status(); }

  absl::StatusOr<std::string> Broadcast(std::string value) override {
    return AllGather(std::move(value)).status();
  }

  absl::StatusOr<std::vector<std::string>> AllGather(std::string value) override {
    auto values = inner_.AllGather(std::move(value));
    if (++rounds_ == 1) return values;
    absl::SleepFor(absl::Milliseconds(20));
    inner_.CallOff();
    thaw_.wait();
    return inner_.status();
  }

 private:
  MemoryRendezvous& inner_;
  std::latch& thaw_;
  int rounds_ = 0;
};

TEST(Open, EndsWhenTheAttemptIsCalledOff) {
  std::vector<CommunicatorOptions> backends = {{.backend = "gloo"}, {.backend = "shm"}};
  if (const auto nccl = NcclDoubleOptions()) backends.push_back(*nccl);
  for (const CommunicatorOptions& options : backends) {
    std::latch peer_gave_up(1);
    RunWorld(2, [&](TestRank& self) {
      if (self.rank() == 0) {
        EXPECT_EQ(self.TryOpen({0, 1}, options).status(), absl::CancelledError("called off"));
        peer_gave_up.count_down();
      } else {
        FreezingRendezvous rendezvous(self.Meet({0, 1}), peer_gave_up);
        EXPECT_FALSE(OpenCommunicator(rendezvous, options).ok());
      }
    });
  }
}

TEST(BackendRegistry, OpensABackendThatAUserAdded) {
  BackendRegistry registry;
  const auto open = [](Rendezvous&, const CommunicatorOptions&) { return MakeSoloCommunicator(); };
  ASSERT_EQ(registry.Register("mine", Memory::kHost, open), absl::OkStatus());
  EXPECT_TRUE(absl::IsAlreadyExists(registry.Register("gloo", Memory::kHost, open)));

  const auto sides = MemoryRendezvous::Create(1);
  EXPECT_EQ(registry.Open(*sides[0], {.backend = "mine"}).value()->size(), 1);
  EXPECT_EQ(
      OpenCommunicator(*sides[0], {.backend = "mine"}).status(),
      absl::InvalidArgumentError("there is no backend 'mine'; there are gloo, host, nccl, shm"));
  EXPECT_EQ(registry.Open(*sides[0], {.memory = Memory::kCuda, .backend = "gloo"}).status(),
            absl::InvalidArgumentError("backend gloo does not take CUDA memory"));
}

TEST(Open, CudaMemoryNeverFallsBackToTheHost) {
  const CommunicatorOptions options{.memory = Memory::kCuda, .nccl_library = "/no/such/libnccl.so"};
  const absl::Status status = OpenCommunicator(*MemoryRendezvous::Create(1)[0], options).status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("NCCL"));
}

class Nccl : public testing::Test {
 protected:
  void SetUp() override {
    if (!NcclDoubleOptions()) GTEST_SKIP() << "this build has no NCCL backend";
    options_ = *NcclDoubleOptions();
  }

  CommunicatorOptions options_;
};

TEST_F(Nccl, ARankWithoutTheLibraryIsNamedOnEveryRank) {
  ExpectRefusal(
      options_, [](auto& own) { own.nccl_library = "/no/such/libnccl.so"; },
      "rank 1: cannot load NCCL");
  ExpectRefusal(
      options_, [](auto& own) { own.nccl_library = "libm.so.6"; },
      "rank 1: NCCL 2.14 or later is needed");
}

TEST_F(Nccl, RefusesAnEnvironmentThatDefeatsIt) {
  for (const char* variable : {"NCCL_COMM_ID", "NCCL_COMM_BLOCKING"}) {
    setenv(variable, "1", /*replace=*/1);
    EXPECT_THAT(MakeNcclUniqueId(options_).status().ToString(), HasSubstr(variable));
    unsetenv(variable);
  }
}

TEST_F(Nccl, TheRealLibraryMakesAnIdOnTheGivenInterface) {
  constexpr int kNoLibrary = 77;
  // In a process of its own, because an unused id leaves a thread behind.
  const std::vector<int> ends = RunProcesses(1, [](TestRank&) {
    if (dlopen("libnccl.so.2", RTLD_LAZY) == nullptr) _exit(kNoLibrary);
    unsetenv("NCCL_SOCKET_IFNAME");
    const std::string id = MakeNcclUniqueId({.local_address = "127.0.0.1"}).value();
    EXPECT_EQ(id.size(), 128);
    EXPECT_THAT(id, HasSubstr(std::string({127, 0, 0, 1})));
  });
  if (ends[0] == kNoLibrary) GTEST_SKIP() << "libnccl.so.2 is not installed";
  EXPECT_THAT(ends, ElementsAre(0));
}

TEST_F(Nccl, GivesTheRawHandleUntilItFails) {
  const auto body = [](Communicator& comm) {
    EXPECT_NE(RawNcclCommunicator(comm).value(), nullptr);
    EXPECT_TRUE(absl::IsInvalidArgument(AllGatherValue(comm, 1).status()));
    comm.Abort(absl::AbortedError("stop"));
    EXPECT_EQ(RawNcclCommunicator(comm).status(), absl::AbortedError("stop"));
  };
  RunRanks(1, body, options_);
  EXPECT_TRUE(absl::IsInvalidArgument(RawNcclCommunicator(*MakeSoloCommunicator()).status()));
}

TEST_F(Nccl, OnTheNullStreamTheDoubleFinishesBeforeReturning) {
  const auto body = [](Communicator& comm) {
    int32_t value = comm.rank();
    ASSERT_EQ(comm.AllReduce(&value, &value, 1, DataType::kInt32, ReduceOp::kSum, nullptr),
              absl::OkStatus());
    EXPECT_EQ(value, 6);
  };
  RunRanks(4, body, options_);
}

TEST_F(Nccl, AFailureTakesTheWorkBehindItButSparesIdleCommunicators) {
  RunWorld(2, [&](TestRank& self) {
    const auto stuck = self.Open({0, 1}, options_);
    const auto behind = self.Open({self.rank()}, options_);
    const auto idle = self.Open({self.rank()}, options_);
    if (self.rank() == 0) {
      Stream stream = options_.cuda_runtime->CreateStream().value();
      EXPECT_EQ(stuck->Barrier(stream), absl::OkStatus());
      EXPECT_EQ(behind->Barrier(stream), absl::OkStatus());
      stuck->Abort(absl::AbortedError("rank 1 is frozen"));
      EXPECT_EQ(behind->Wait(stream), absl::AbortedError("rank 1 is frozen"));
      EXPECT_EQ(idle->Barrier(stream), absl::OkStatus());
      EXPECT_EQ(idle->Wait(stream), absl::OkStatus());
      options_.cuda_runtime->DestroyStream(stream);
    }
    self.Synchronize();
  });
  EXPECT_EQ(NcclDoubleOpenHandles(), 0);
}

TEST_F(Nccl, TheDoubleEndsTheProcessWhenRanksDisagree) {
  const auto disagree = [](Communicator& comm) {
    int32_t values[2] = {};
    comm.Broadcast(values, comm.rank() + 1, DataType::kInt32, 0, nullptr).IgnoreError();
  };
  EXPECT_DEATH(RunRanks(2, disagree, options_), "same operations in the same order");
}

}  // namespace
}  // namespace muster
