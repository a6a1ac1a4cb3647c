// Members as threads, against a real coordinator.
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <functional>
#include <latch>
#include <numeric>
#include <thread>

#include <gmock/gmock.h>
#include <grpcpp/channel.h>
#include <gtest/gtest.h>
#include <muster/backend.h>
#include <muster/muster.h>

#include "client/cluster/cluster_client.h"
#include "coordinator/server.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/rpc.h"
#include "tests/support/nccl_double.h"
#include "tests/support/scratch_folder.h"
#include "worker/member/session.h"

#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())

namespace muster {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

static_assert(!std::is_convertible_v<const std::vector<float>&, Buffer>);
static_assert(!std::is_convertible_v<std::vector<float>, Buffer>, "the result would be lost");
static_assert(!std::is_convertible_v<std::vector<int16_t>&, ConstBuffer>);
static_assert(std::is_convertible_v<std::span<BFloat16>, Buffer>);

int64_t SumOver(const Group& group, int64_t value) {
  EXPECT_OK(group.AllReduce(value));
  return value;
}

class WorldTest : public testing::Test {
 protected:
  JoinOptions OptionsFor(int rank, int size) const {
    JoinOptions options = options_;
    options.coordinator = address_.ToString();
    options.size = size;
    options.host = "node" + std::to_string(rank * 5);
    return options;
  }

  void RunMembers(int size, const std::function<void(World&)>& body) const {
    std::vector<std::jthread> threads;
    for (int rank = size - 1; rank >= 0; --rank) {
      threads.emplace_back([=, this] {
        absl::StatusOr<World> world = World::Join(OptionsFor(rank, size));
        ASSERT_EQ(world.status(), absl::OkStatus());
        EXPECT_EQ(world->rank(), rank);
        body(*world);
      });
    }
  }

  std::unique_ptr<coordinator::Server> server_ = coordinator::Server::Start({}).value();
  const Address address_ = server_->address();
  JoinOptions options_ = {.timeout = absl::Seconds(20)};
};

// Size 0 stands for a process without a coordinator.
class AnyWorldTest : public WorldTest, public testing::WithParamInterface<int> {
 protected:
  void RunAll(const std::function<void(World&)>& body) const {
    if (GetParam() > 0) return RunMembers(GetParam(), body);
    World world = World::Join(options_).value();
    body(world);
  }
};

INSTANTIATE_TEST_SUITE_P(Sizes, AnyWorldTest, testing::Values(0, 3));

TEST_P(AnyWorldTest, RunsEveryCollectiveOnTypedBuffers) {
  RunAll([](World& world) {
    EXPECT_EQ(world.is_standalone(), GetParam() == 0);
    EXPECT_EQ(world.is_main_process(), world.rank() == 0);
    const Group all = world.everyone();
    const int rank = all.rank();
    const int n = all.size();
    std::vector<int> ranks(n);
    EXPECT_OK(all.AllGather(rank, ranks));
    EXPECT_EQ(ranks, all.ranks());

    std::vector<int> received(n);
    EXPECT_OK(all.AllToAll(ranks, received));
    EXPECT_EQ(received, std::vector(n, rank));
    int value = -1;
    EXPECT_OK(all.ReduceScatter(ranks, value));
    EXPECT_EQ(value, n * rank);
    EXPECT_OK(all.SendReceive(rank, (rank + 1) % n, value, (rank + n - 1) % n));
    EXPECT_EQ(value, (rank + n - 1) % n);
    value = -1;
    EXPECT_OK(all.Reduce(rank, value, 0, ReduceOp::kMax));
    EXPECT_EQ(value, rank == 0 ? n - 1 : -1);
    EXPECT_OK(all.Broadcast(value, 0));
    EXPECT_EQ(value, n - 1);

    std::vector<size_t> counts(n);
    std::iota(counts.begin(), counts.end(), 0);
    std::string joined(n * (n - 1) / 2, ' ');
    EXPECT_OK(all.AllGather(std::string(rank, 'a' + rank), joined, counts));
    EXPECT_EQ(joined, n == 1 ? "" : "bcc");
    EXPECT_OK(all.Barrier());
  });
}

TEST_P(AnyWorldTest, RefusesBuffersThatDoNotFitAndGoesOn) {
  RunAll([](World& world) {
    const Group all = world.everyone();
    std::vector<float> seven(7);
    std::vector<double> doubles(7);
    float one = 0;
    for (const absl::Status& status :
         {all.AllReduce(seven, one), all.AllReduce(seven, doubles), all.AllGather(one, seven),
          all.ReduceScatter(seven, one), all.AllToAll(seven, one), all.Broadcast(one, 3),
          all.AllReduce(one, OnGpu(&one, 1, nullptr))}) {
      EXPECT_EQ(status.code(), StatusCode::kInvalidArgument) << status;
    }
    EXPECT_EQ(SumOver(all, 1), world.size());
  });
}

TEST_P(AnyWorldTest, BroadcastsListsOfStringsFromEveryRoot) {
  const std::vector<std::string> lists[] = {
      {}, {""}, {std::string("a\0b", 3), "", std::string(5 << 20, 'x'), "end"}};
  RunAll([&](World& world) {
    std::vector<int> ranks = world.everyone().ranks();
    std::ranges::reverse(ranks);
    const Group group = world.CreateGroup("reversed", ranks).value();
    for (int root = 0; root < group.size(); ++root) {
      for (const std::vector<std::string>& sent : lists) {
        auto strings = group.rank() == root ? sent : std::vector<std::string>(9, "old");
        EXPECT_OK(group.BroadcastStrings(strings, root));
        EXPECT_TRUE(strings == sent);
      }
    }
  });
}

TEST_P(AnyWorldTest, TheStoreIsSharedAndAtomic) {
  RunAll([](World& world) {
    const Store store = world.store();
    const std::string mine = std::to_string(world.rank());
    const std::jthread setter([&] { EXPECT_OK(store.Set("from" + mine, mine)); });
    EXPECT_EQ(store.Get("from0", absl::InfiniteDuration()).value(), "0");
    const Store::Comparison election = store.CompareAndSet("leader", std::nullopt, mine).value();
    EXPECT_EQ(election.was_set, election.value == mine);
    EXPECT_EQ(SumOver(world.everyone(), election.was_set), 1);
    EXPECT_EQ(SumOver(world.everyone(), store.Add("n", 2).value()),
              world.size() * (world.size() + 1));
    EXPECT_EQ(SumOver(world.everyone(), store.Delete("n").value()), 1);
    EXPECT_EQ(store.TryGet("n").value(), std::nullopt);

    EXPECT_OK(store.Set(mine, ""));
    EXPECT_EQ(store.Get(mine, absl::ZeroDuration()).value(), "");
    EXPECT_EQ(store.Add(mine, 1).status().code(), StatusCode::kFailedPrecondition);
    EXPECT_TRUE(store.CompareAndSet(mine, "", "1")->was_set);
    EXPECT_EQ(store.Add(mine, INT64_MAX).status().code(), StatusCode::kOutOfRange);
    EXPECT_FALSE(store.CompareAndSet("absent", "", "1")->was_set);
    EXPECT_THAT(store.Get("absent", absl::Milliseconds(5)).status().ToString(),
                HasSubstr("DEADLINE_EXCEEDED: waited 5ms for key 'absent'"));
    for (const int mebibytes : {2, 5}) {
      EXPECT_TRUE(absl::IsInvalidArgument(store.Set("big", std::string(mebibytes << 20, 'x'))));
    }
    EXPECT_OK(world.everyone().Barrier());
  });
}

TEST_P(AnyWorldTest, ADestroyedGroupFreesItsNameAndSparesThoseWithItsRanks) {
  RunAll([](World& world) {
    std::vector<int> ranks = world.everyone().ranks();
    for (int turn = 0; turn < 4; ++turn) {
      std::ranges::rotate(ranks, ranks.begin() + 1);
      const Group group = world.CreateGroup("g", ranks).value();
      const Group twin = world.CreateGroup("twin", ranks).value();
      EXPECT_EQ(group.GetCommunicator(Memory::kHost), twin.GetCommunicator(Memory::kHost));
      EXPECT_EQ(world.FindGroup("g")->rank(), group.ToGroupRank(world.rank()).value());
      EXPECT_EQ(group.ToWorldRank(0).value(), ranks[0]);
      EXPECT_OK(world.DestroyGroup("g"));
      EXPECT_EQ(group.Barrier().code(), StatusCode::kFailedPrecondition);
      EXPECT_EQ(SumOver(twin, 1), world.size());
      EXPECT_OK(world.DestroyGroup("twin"));
    }
    EXPECT_EQ(world.DestroyGroup("g").code(), StatusCode::kNotFound);
    EXPECT_EQ(world.DestroyGroup("world").code(), StatusCode::kInvalidArgument);
  });
}

TEST_P(AnyWorldTest, AUsersBackendTakesGpuBuffersAndShowsItsNcclComm) {
  const std::optional<CommunicatorOptions> stand_in = NcclDoubleOptions();
  if (!stand_in) GTEST_SKIP() << "built without NCCL";
  const auto open = [&](Rendezvous& rendezvous, const CommunicatorOptions&) {
    CommunicatorOptions options = *stand_in;
    options.cuda_device = rendezvous.rank();
    return OpenCommunicator(rendezvous, options);
  };
  EXPECT_OK(options_.backends.Register("double", Memory::kCuda, open));
  options_.cuda_backend = "double";
  RunAll([](World& world) {
    std::array values = {1.0F, 2.0F};
    EXPECT_OK(world.everyone().AllReduce(OnGpu(values.data(), values.size(), nullptr)));
    EXPECT_OK(world.everyone().Wait(nullptr));
    EXPECT_THAT(values, ElementsAre(world.size(), 2 * world.size()));
    EXPECT_NE(world.everyone().GetNcclComm().value(), nullptr);
  });
  EXPECT_EQ(NcclDoubleOpenHandles(), 0);
}

TEST(LibraryTest, HandlesMayOutliveTheirWorld) {
  std::optional<World> world = World::Join().value();
  const Mesh mesh = world->CreateMesh("m", "-1").value();
  const Group group = mesh.Along("0").value();
  const Store store = world->store();
  EXPECT_EQ(SumOver(group, 1), 1);
  world.reset();
  int value = 0;
  for (const absl::Status& status :
       {group.AllReduce(value), mesh.Along("0").status(), store.Set("k", "v")}) {
    EXPECT_EQ(status.code(), StatusCode::kFailedPrecondition);
  }
}

TEST_F(WorldTest, AMeshGivesGroupsByAxesAndByTensorMap) {
  RunMembers(4, [](World& world) {
    const int row = world.rank() / 2;
    const int column = world.rank() % 2;
    const Mesh mesh = world.CreateMesh("m", "dp=-1,tp=2").value();
    EXPECT_THAT(mesh.coordinates(), ElementsAre(row, column));
    EXPECT_EQ(SumOver(mesh.Along("tp").value(), world.rank()), 4 * row + 1);
    EXPECT_EQ(SumOver(mesh.Along("dp").value(), world.rank()), 2 * column + 2);
    EXPECT_EQ(mesh.Along({"tp", "0"})->name(), "m.dp-tp.0");
    EXPECT_EQ(mesh.Replicas("[-1, tp]")->name(), mesh.Along("dp")->name());
    EXPECT_THAT(mesh.Replicas("[dp, tp]")->ranks(), ElementsAre(world.rank()));
    EXPECT_EQ(world.CreateMesh("m", "tp=4")->Along("tp").status().code(),
              StatusCode::kAlreadyExists);
    EXPECT_FALSE(world.CreateMesh("odd", "3x-1").ok());
    const auto pair = world.CreateMesh("pair", DeviceMatrix::ForDevices({{2}}, {3, 1}).value());
    EXPECT_EQ(pair.ok(), column == 1);
    if (pair.ok()) {
      EXPECT_EQ(pair->Along("0")->rank(), 1 - row);
    }
    EXPECT_OK(world.everyone().Barrier());
  });
}

TEST_F(WorldTest, ABarrierThatTimedOutCanBeAwaitedAgain) {
  std::latch gave_up(1);
  RunMembers(2, [&](World& world) {
    if (world.rank() == 0) {
      EXPECT_TRUE(absl::IsDeadlineExceeded(world.everyone().Barrier(absl::Milliseconds(20))));
      gave_up.count_down();
    }
    gave_up.wait();
    EXPECT_OK(world.everyone().Barrier());
    if (world.rank() == 0) {
      EXPECT_THAT(world.everyone().Barrier().ToString(), HasSubstr("rank 1 has left"));
    }
  });
}

TEST_F(WorldTest, BroadcastsARealNcclIdToTheGroupAlone) {
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  void* nccl = dlopen("libnccl.so.2", RTLD_NOW);
  if (nccl == nullptr) GTEST_SKIP() << "NCCL is not installed";
  std::string id(128, '\0');
  const auto get_unique_id = reinterpret_cast<int (*)(void*)>(dlsym(nccl, "ncclGetUniqueId"));

  std::array<std::string, 4> received;
  RunMembers(4, [&](World& world) {
    const absl::StatusOr<Group> group = world.CreateGroup("gpus", {2, 0, 3});
    EXPECT_EQ(group.ok(), world.rank() != 1);
    if (!group.ok()) return;
    if (world.rank() == 2) {
      EXPECT_EQ(get_unique_id(id.data()), 0);
    }
    received[world.rank()] =
        group->NewRendezvous().value()->Broadcast(world.rank() == 2 ? id : "").value();
  });
  EXPECT_NE(id, std::string(128, '\0'));
  EXPECT_THAT(received, ElementsAre(id, "", id, id));
}

TEST_F(WorldTest, ALostMemberIsNamedToThoseWhoWaitForIt) {
  std::latch woken(4);
  const std::jthread lost([&] {
    v1::Registration role;
    role.mutable_join()->set_world("default");
    role.mutable_join()->set_size(4);
    const MemberOptions options = {.coordinator = address_, .host = "node99"};
    const std::shared_ptr<Session> session = Session::Open(options, role);
    const World world(session, session->NextEpoch(absl::Seconds(20)).value());
    SumOver(world.everyone(), 1);
    EXPECT_OK(world.everyone().Barrier());
    ReportExit(address_, {}, options.incarnation, "it was killed");
    woken.arrive_and_wait();
  });
  std::vector<std::jthread> others;
  others.reserve(3);
  for (int rank = 0; rank < 3; ++rank) {
    others.emplace_back([&, rank] {
      const World world = World::Join(OptionsFor(rank, 4)).value();
      SumOver(world.everyone(), 1);
      EXPECT_OK(world.everyone().Barrier());
      int value = 0;
      const absl::Status status = rank == 0   ? world.everyone().Broadcast(value, 3)
                                  : rank == 1 ? world.everyone().Barrier()
                                              : world.store().Get("never").status();
      EXPECT_THAT(status.ToString(), HasSubstr("rank 3 (host node99"));
      EXPECT_EQ(status, world.status());
      woken.arrive_and_wait();
    });
  }
}

TEST_F(WorldTest, CollectivesOutliveTheCoordinator) {
  std::latch opened(2);
  std::latch stopped(2);
  RunMembers(2, [&](World& world) {
    SumOver(world.everyone(), 1);
    opened.arrive_and_wait();
    if (world.rank() == 0) server_.reset();
    stopped.arrive_and_wait();
    EXPECT_EQ(SumOver(world.everyone(), 21), 42);
  });
}

TEST_F(WorldTest, ARestartKeepsTheStoreAndAnExchangeThatIsHalfDone) {
  const ScratchFolder state;
  const auto restart = [&] {
    server_.reset();
    server_ =
        coordinator::Server::Start({.listen = address_, .state_folder = state.Path()}).value();
  };
  restart();
  RunMembers(2, [&](World& world) {
    if (world.rank() == 0) {
      EXPECT_OK(world.store().Set("key", "value"));
    } else {
      EXPECT_OK(world.store().Get("key").status());
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Rank 0 gives its id.
      restart();
    }
    const std::string id = world.rank() == 0 ? "id" : "";
    EXPECT_EQ(world.everyone().NewRendezvous().value()->Broadcast(id).value_or(""), "id");
    EXPECT_EQ(world.store().Get("key").value_or(""), "value");
    EXPECT_EQ(SumOver(world.everyone(), 1), 2);
  });
  server_.reset();
}

TEST_F(WorldTest, AStuckCollectiveSaysWhoIsMissingAndWhoIsElsewhere) {
  options_.timeout = absl::Seconds(1);
  std::latch diagnosed(3);
  RunMembers(3, [&](World& world) {
    const Group all = world.everyone();
    SumOver(all, 1);
    if (world.rank() == 1) {
      EXPECT_THAT(all.Barrier().ToString(), HasSubstr("is in collective 2 (all-reduce)"));
    } else if (int value = 0; world.rank() == 0) {
      const std::string error = all.AllReduce(value).ToString();
      EXPECT_THAT(error, HasSubstr("collective 2 (all-reduce) of group 'world': ranks [0] have"));
      EXPECT_THAT(error, testing::ContainsRegex("rank 1 .host node5, pid [0-9]+. is in barrier 1"));
      EXPECT_THAT(error, testing::ContainsRegex("rank 2 .host node10, pid [0-9]+. has not"));
    }
    diagnosed.arrive_and_wait();
  });
}

TEST_F(WorldTest, HeartbeatsKeepAnIdleMember) {
  server_.reset();
  server_ =
      coordinator::Server::Start({.listen = address_, .lease = std::chrono::seconds(1)}).value();
  RunMembers(2, [](World& world) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1300));
    EXPECT_THAT(world.everyone().NewRendezvous().value()->AllGather("x").value(),
                ElementsAre("x", "x"));
  });
}

TEST_F(WorldTest, ServesMoreStreamsThanOneQueueHolds) {
  constexpr int kSize = 1100;
  // One connection takes only 1,024.
  std::array stubs = {v1::Coordinator::NewStub(OpenChannel(address_)),
                      v1::Coordinator::NewStub(OpenChannel(address_))};
  std::deque<grpc::ClientContext> contexts(kSize);
  std::vector<std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Event>>> streams;
  streams.reserve(kSize);
  for (int rank = 0; rank < kSize; ++rank) {
    v1::Request request;
    v1::Registration& registration = *request.mutable_registration();
    registration.set_incarnation(rank + 1);
    registration.mutable_process()->set_host("node" + std::to_string(rank));
    registration.mutable_process()->set_device(v1::DEVICE_KIND_CPU);
    registration.mutable_join()->set_world("large");
    registration.mutable_join()->set_size(kSize);
    ASSERT_TRUE(streams.emplace_back(stubs[rank % 2]->Attend(&contexts[rank]))->Write(request));
  }
  for (int rank = 0; rank < kSize; ++rank) {
    v1::Event event;
    ASSERT_TRUE(streams[rank]->Read(&event) && streams[rank]->Read(&event));
    EXPECT_EQ(event.epoch_start().rank(), rank);
  }
  server_.reset();
  EXPECT_FALSE(streams.back()->Finish().ok());
}

TEST_F(WorldTest, JoiningSaysWhatWentWrong) {
  const auto refusal = [](const JoinOptions& options) {
    return World::Join(options).status().ToString();
  };
  const std::string address = address_.ToString();
  EXPECT_THAT(refusal({.size = 2}), HasSubstr("needs a coordinator"));
  EXPECT_THAT(refusal({.coordinator = address}), HasSubstr("needs a size"));
  EXPECT_THAT(refusal({.coordinator = address, .size = 2, .rank = 5}),
              HasSubstr("rank 5 is outside a world of 2"));
  setenv("MUSTER_RANK", "first", 1);
  EXPECT_THAT(refusal({}), HasSubstr("MUSTER_RANK: 'first' is not an integer"));
  EXPECT_EQ(refusal({.rank = 0}), "OK");
  unsetenv("MUSTER_RANK");
  server_.reset();
  EXPECT_THAT(refusal({.coordinator = address, .size = 1, .timeout = absl::Milliseconds(100)}),
              HasSubstr("waited 100ms for the coordinator at " + address));
}

}  // namespace
}  // namespace muster
