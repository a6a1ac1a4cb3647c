// Members as threads, against a real coordinator.
#include "worker/member/world.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/cluster_client.h"
#include "coordinator/server.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

int64_t SumOver(Communicator& communicator, int64_t value) {
  EXPECT_EQ(communicator.AllReduce(&value, &value, 1, DataType::kInt64, ReduceOp::kSum, nullptr),
            absl::OkStatus());
  return value;
}

class WorldTest : public testing::Test {
 protected:
  // Rank r has incarnation r + 1.
  MemberOptions OptionsFor(int rank) const {
    return {.coordinator = address_,
            .incarnation = static_cast<Incarnation>(rank + 1),
            .host = "node" + std::to_string(rank * 5),
            .timeout = absl::Seconds(20)};
  }

  void RunMembers(int size, const std::function<void(World&)>& body) const {
    std::vector<std::jthread> threads;
    for (int rank = size - 1; rank >= 0; --rank) {
      threads.emplace_back([=, this] {
        const auto world = World::Join({.world = "test", .size = size}, OptionsFor(rank));
        ASSERT_EQ(world.status(), absl::OkStatus());
        EXPECT_EQ((*world)->rank(), rank);
        body(**world);
      });
    }
  }

  std::unique_ptr<coordinator::Server> server_ = coordinator::Server::Start({}).value();
  const Address address_ = server_->address();
};

TEST_F(WorldTest, ReducesAlongBothAxesOfAMesh) {
  RunMembers(4, [](World& world) {
    const int row = world.rank() / 2;
    const int column = world.rank() % 2;
    const Group across =
        world.CreateGroup("row" + std::to_string(row), {2 * row, 2 * row + 1}).value();
    const Group down =
        world.CreateGroup("column" + std::to_string(column), {column + 2, column}).value();
    Communicator& in_row = *world.GetCommunicator(across, Memory::kHost).value();
    Communicator& in_column = *world.GetCommunicator(down, Memory::kHost).value();
    EXPECT_EQ(in_column.rank(), 1 - row);
    EXPECT_EQ(SumOver(in_row, world.rank()), 4 * row + 1);
    EXPECT_EQ(SumOver(in_column, world.rank()), 2 * column + 2);
  });
}

TEST_F(WorldTest, GroupsWithTheSameOrderedRanksShareACommunicator) {
  RunMembers(2, [](World& world) {
    const auto open = [&](const Group& group) {
      return world.GetCommunicator(group, Memory::kHost).value();
    };
    const Communicator* everyone = open(world.everyone());
    EXPECT_EQ(open(world.CreateGroup("same", {0, 1}).value()), everyone);
    EXPECT_NE(open(world.CreateGroup("reversed", {1, 0}).value()), everyone);
    EXPECT_EQ(world.CreateGroup("same", {1, 0}).status().code(), absl::StatusCode::kAlreadyExists);
    EXPECT_EQ(world.GetCommunicator(world.everyone(), Memory::kCuda).status().code(),
              absl::StatusCode::kFailedPrecondition);
  });
}

TEST_F(WorldTest, BroadcastsARealNcclIdToTheGroupAlone) {
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  void* nccl = dlopen("libnccl.so.2", RTLD_NOW);
  if (nccl == nullptr) GTEST_SKIP() << "NCCL is not installed";
  std::string id(128, '\0');
  const auto get_unique_id = reinterpret_cast<int (*)(void*)>(dlsym(nccl, "ncclGetUniqueId"));

  std::array<absl::StatusOr<std::string>, 4> received;
  std::latch created(4);
  RunMembers(4, [&](World& world) {
    const std::vector ranks = {2, 0, 3};
    EXPECT_EQ(world.CreateGroup("gpus", ranks).ok(), world.rank() != 1);
    if (world.rank() == 2) {
      EXPECT_EQ(get_unique_id(id.data()), 0);
    }
    created.arrive_and_wait();
    // Rank 1 claims to belong to the group, and the coordinator knows better.
    const Group group = {"gpus",
                         *GroupRanks::Create(world.rank() == 1 ? std::vector{2, 1} : ranks)};
    received[world.rank()] =
        world.NewRendezvous(group).value()->Broadcast(world.rank() == 2 ? id : "");
  });
  EXPECT_NE(id, std::string(128, '\0'));
  for (const int rank : {0, 2, 3}) EXPECT_EQ(received[rank].value_or(""), id);
  EXPECT_EQ(received[1].status().code(), absl::StatusCode::kPermissionDenied);
}

TEST_F(WorldTest, ALostMemberIsNamedToThoseWhoWaitForIt) {
  std::latch opened(3);
  std::latch woken(3);
  RunMembers(3, [&](World& world) {
    Communicator& all = *world.GetCommunicator(world.everyone(), Memory::kHost).value();
    opened.arrive_and_wait();
    if (world.rank() == 2) {
      ReportExit(address_, OptionsFor(2).incarnation, "it was killed");
    } else {
      int value = 0;
      const absl::Status status =
          world.rank() == 0 ? all.Broadcast(&value, 1, DataType::kInt32, 2, nullptr)
                            : world.NewRendezvous(world.everyone()).value()->AllGather("").status();
      EXPECT_THAT(status.ToString(), HasSubstr("rank 2 (host node10"));
      EXPECT_EQ(status, world.status());
    }
    woken.arrive_and_wait();
  });
}

TEST_F(WorldTest, CollectivesOutliveTheCoordinator) {
  std::latch opened(2);
  std::latch stopped(2);
  RunMembers(2, [&](World& world) {
    Communicator& all = *world.GetCommunicator(world.everyone(), Memory::kHost).value();
    opened.arrive_and_wait();
    if (world.rank() == 0) server_.reset();
    stopped.arrive_and_wait();
    EXPECT_EQ(SumOver(all, 21), 42);
  });
}

TEST_F(WorldTest, HeartbeatsKeepAnIdleMember) {
  server_.reset();
  server_ =
      coordinator::Server::Start({.listen = address_, .lease = std::chrono::seconds(1)}).value();
  RunMembers(2, [](World& world) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1300));
    EXPECT_THAT(world.NewRendezvous(world.everyone()).value()->AllGather("x").value(),
                ElementsAre("x", "x"));
  });
}

TEST_F(WorldTest, JoiningSaysWhatWentWrong) {
  MemberOptions options = OptionsFor(0);
  EXPECT_THAT(World::Join({.world = "w", .size = 2, .rank = 5}, options).status().ToString(),
              HasSubstr("rank 5 is outside a world of 2"));
  options.timeout = absl::Milliseconds(100);
  server_.reset();
  EXPECT_THAT(World::Join({.world = "w"}, options).status().ToString(),
              HasSubstr("waited 100ms for the coordinator at " + address_.ToString()));
}

}  // namespace
}  // namespace muster
