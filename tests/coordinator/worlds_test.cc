// Membership, ranks, groups and exchanges.
#include <algorithm>
#include <numeric>
#include <random>

#include "proto/diagnosis.h"
#include "proto/errors.h"
#include "proto/groups.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support/scratch_folder.h"

namespace muster::coordinator {
namespace {

using absl::StatusCode;
using std::chrono::seconds;
using testing::ElementsAre;

constexpr auto kBroadcast = v1::Exchange::KIND_BROADCAST;
constexpr auto kAllGather = v1::Exchange::KIND_ALL_GATHER;

v1::Request CreateGroup(const std::string& name, const std::vector<int>& ranks) {
  v1::Request request;
  request.mutable_create_group()->set_name(name);
  *request.mutable_create_group()->mutable_ranks() = CompressRanks(ranks);
  return request;
}

v1::Request Exchange(const std::string& group, int attempt, v1::Exchange::Kind kind,
                     const std::string& value = "") {
  v1::Request request;
  request.mutable_exchange()->set_group(group);
  request.mutable_exchange()->set_attempt(attempt);
  request.mutable_exchange()->set_kind(kind);
  request.mutable_exchange()->set_value(value);
  return request;
}

v1::Request Leave() {
  v1::Request request;
  request.mutable_leave();
  return request;
}

class WorldsTest : public FakeCluster {
 protected:
  FakeMember& Join(FakeMember& member, int size, std::optional<int> rank = {}) {
    v1::Registration::Join& join = *member.registration.mutable_join();
    join.set_world("w");
    join.set_size(size);
    if (rank) join.set_rank(*rank);
    member.Connect();
    return member;
  }

  // Afterwards members_[r] has rank r.
  void StartWorld(int size) {
    for (int i = 0; i < size; ++i) Join(NewMember("node" + std::to_string(i / 8)), size);
  }

  std::vector<int> Ranks() const {
    std::vector<int> ranks;
    ranks.reserve(members_.size());
    for (const FakeMember& member : members_) ranks.push_back(member.start.value().rank());
    return ranks;
  }
};

TEST_F(WorldsTest, RanksFollowRackThenHostInNaturalOrderThenDevice) {
  const auto join = [&](const char* rack, const char* host, int device) {
    FakeMember& member = NewMember(host, v1::DEVICE_KIND_CUDA);
    member.registration.mutable_process()->set_rack(rack);
    member.registration.mutable_process()->set_device_index(device);
    Join(member, 5);
  };
  join("r10", "node1", 0);
  join("r9", "node66", 0);
  join("r9", "node7", 1);
  join("r9", "node7", 0);
  EXPECT_FALSE(members_[0].start);
  join("r9", "node008", 0);

  EXPECT_THAT(Ranks(), ElementsAre(4, 3, 1, 0, 2));
  EXPECT_EQ(members_[2].start->local_rank(), 1);
  EXPECT_EQ(members_[2].start->local_size(), 2);
  EXPECT_EQ(members_[1].start->local_size(), 1);
}

TEST_F(WorldsTest, AMemberMayAskForARank) {
  Join(NewMember("a"), 3);
  Join(NewMember("b"), 3);
  Join(NewMember("c"), 3, 0);
  EXPECT_THAT(Ranks(), ElementsAre(1, 2, 0));
}

TEST_F(WorldsTest, RefusesMembersThatDoNotFit) {
  Join(NewMember("a"), 2, 1);
  EXPECT_THAT(*Join(NewMember("b"), 3).closed, IsError(StatusCode::kInvalidArgument, "size 2"));
  EXPECT_THAT(*Join(NewMember("b"), 2, 1).closed, IsError(StatusCode::kAlreadyExists, "taken"));
  EXPECT_THAT(*Join(NewMember("b"), 2, 2).closed, IsError(StatusCode::kInvalidArgument, "outside"));
  EXPECT_THAT(*Join(NewMember("b", v1::DEVICE_KIND_CUDA), 2).closed,
              IsError(StatusCode::kInvalidArgument, "GPU and CPU"));
  EXPECT_TRUE(Join(NewMember("b"), 2).start);
  EXPECT_THAT(*Join(NewMember("c"), 2).closed, IsError(StatusCode::kAlreadyExists, "started"));
}

TEST_F(WorldsTest, AMemberLostWhileJoiningFreesItsRank) {
  Join(NewMember("a"), 2, 0).frozen = true;
  Advance(kLease);
  Join(NewMember("b"), 2, 0);
  EXPECT_EQ(Join(NewMember("c"), 2).start.value().rank(), 1);
}

TEST_F(WorldsTest, AnEndedLeaseEndsTheEpochAndBarsTheMember) {
  StartWorld(3);
  Advance(5 * kLease);
  members_[1].frozen = true;
  Advance(kLease - seconds(1));
  EXPECT_FALSE(members_[0].end);
  Advance(seconds(1));
  for (const int rank : {0, 2}) {
    EXPECT_THAT(members_[rank].end.value(),
                IsError(StatusCode::kUnavailable, "rank 1 (host node0, pid 101) was lost"));
  }
  EXPECT_THAT(members_[0].Call(CreateGroup("g", {0})), IsError(StatusCode::kAborted, "epoch"));
  members_[1].Connect();
  EXPECT_THAT(*members_[1].closed, IsError(StatusCode::kNotFound, "no longer knows"));
}

TEST_F(WorldsTest, APauseOfTheCoordinatorCostsNoLease) {
  StartWorld(2);
  now_ += 10 * kLease;
  coordinator_->Tick();
  EXPECT_FALSE(members_[0].end);
}

TEST_F(WorldsTest, AMemberThatReconnectsCatchesUp) {
  Join(NewMember("a"), 2).Disconnect();
  Join(NewMember("b"), 2);
  EXPECT_FALSE(members_[0].start);
  members_[0].Connect();
  EXPECT_THAT(Ranks(), ElementsAre(0, 1));
  EXPECT_FALSE(members_[1].end);
}

TEST_F(WorldsTest, ANameThatIsUsedAgainHasANewEpoch) {
  StartWorld(1);
  members_[0].Ask(Leave());
  EXPECT_EQ(members_[0].closed, absl::OkStatus());
  FakeMember& successor = Join(NewMember("b"), 1);
  v1::Request stale = CreateGroup("g", {0});
  stale.set_epoch(members_[0].start->epoch());
  EXPECT_THAT(successor.Call(stale), IsError(StatusCode::kAborted, "epoch"));
  EXPECT_TRUE(successor.Call(CreateGroup("g", {0})).ok());
}

TEST_F(WorldsTest, AReplacementWaitsForTheLossAndTheSurvivors) {
  StartWorld(2);
  members_[0].Disconnect();
  members_[0].frozen = true;
  EXPECT_FALSE(Join(NewMember("spare"), 2).closed);
  Advance(kLease);
  EXPECT_FALSE(members_[2].start);
  v1::Request ready;
  ready.mutable_ready();
  members_[1].Ask(ready);
  EXPECT_EQ(members_[1].start.value().epoch(), members_[2].start.value().epoch());
}

TEST_F(WorldsTest, StatusSaysWhoIsMissingFromAJoinOrABarrier) {
  const auto stall = [&] {
    Advance(seconds(1));
    return coordinator_->GetStatus().worlds(0).stalls().at(0).description();
  };
  Join(NewMember("a"), 3, 0);
  Join(NewMember("b"), 3, 1);
  EXPECT_EQ(stall(),
            "joining world 'w': 2 of 3 have arrived, on a, b, as ranks [0, 1]; ranks [2] have not");
  Join(NewMember("c"), 3, 2);
  v1::Request barrier;
  barrier.mutable_barrier()->set_group("world");
  members_[0].Ask(barrier);
  members_[1].Ask(CreateGroup("pair", {1, 2}));
  barrier.mutable_barrier()->set_group("pair");
  members_[1].Ask(barrier);
  EXPECT_EQ(stall(),
            "barrier 1 of group 'world': ranks [0] have arrived, on a; rank 1 (host b, pid 101) is "
            "in barrier 1 of group 'pair'; rank 2 (host c, pid 102) has not arrived");
}

TEST_F(WorldsTest, ARestartKeepsGroupsAndBarriers) {
  const ScratchFolder state;
  Restart(state.Path());
  StartWorld(2);
  members_[0].Ask(CreateGroup("g", {1, 0}));
  v1::Request barrier;
  barrier.mutable_barrier()->set_group("g");
  for (FakeMember& member : members_) member.Ask(barrier);
  Crash();
  members_[1].Connect();
  EXPECT_TRUE(members_[1].Call(barrier).ok());
  EXPECT_EQ(members_[1].Call(CreateGroup("g", {0, 1})).code(), StatusCode::kAlreadyExists);
  Restart("");
}

TEST_F(WorldsTest, AGroupKeepsItsRanks) {
  StartWorld(4);
  EXPECT_TRUE(members_[3].Call(CreateGroup("g", {3, 1})).ok());
  EXPECT_TRUE(members_[1].Call(CreateGroup("g", {3, 1})).ok());
  EXPECT_THAT(members_[1].Call(CreateGroup("g", {1, 3})),
              IsError(StatusCode::kAlreadyExists, "ranks [3, 1], not [1, 3]"));
  EXPECT_THAT(members_[0].Call(CreateGroup("g", {3, 1})),
              IsError(StatusCode::kInvalidArgument, "not among"));
  for (const std::vector<int>& ranks : {std::vector<int>{}, {0, 0}, {0, 4}, {0, -1}}) {
    EXPECT_EQ(members_[0].Call(CreateGroup("h", ranks)).code(), StatusCode::kInvalidArgument);
  }
  EXPECT_THAT(members_[0].Call(CreateGroup("a b", {0})),
              IsError(StatusCode::kInvalidArgument, "a b"));
}

TEST_F(WorldsTest, ABroadcastReachesTheGroupAlone) {
  StartWorld(4);
  ASSERT_TRUE(members_[2].Call(CreateGroup("g", {2, 0, 3})).ok());
  const uint64_t early = members_[0].Ask(Exchange("g", 1, kBroadcast));
  EXPECT_FALSE(members_[0].replies.contains(early));
  const size_t heard_by_outsider = members_[1].bytes_received;
  EXPECT_TRUE(members_[2].Call(Exchange("g", 1, kBroadcast, "id")).ok());
  const uint64_t late = members_[3].Ask(Exchange("g", 1, kBroadcast));

  EXPECT_THAT(members_[0].replies.at(early).values(), ElementsAre("id"));
  EXPECT_THAT(members_[3].replies.at(late).values(), ElementsAre("id"));
  EXPECT_EQ(members_[1].bytes_received, heard_by_outsider);
  EXPECT_EQ(members_[1].Call(Exchange("g", 1, kBroadcast)).code(), StatusCode::kPermissionDenied);
  EXPECT_EQ(members_[1].Call(Exchange("h", 1, kBroadcast)).code(), StatusCode::kNotFound);
}

TEST_F(WorldsTest, AnIdServesOneAttempt) {
  StartWorld(3);
  ASSERT_TRUE(members_[0].Call(Exchange("world", 1, kBroadcast, "spent")).ok());
  const uint64_t second = members_[1].Ask(Exchange("world", 2, kBroadcast));
  EXPECT_FALSE(members_[1].replies.contains(second));
  EXPECT_EQ(members_[2].Call(Exchange("world", 1, kBroadcast)).code(), StatusCode::kAborted);
  ASSERT_TRUE(members_[0].Call(Exchange("world", 3, kBroadcast, "fresh")).ok());
  EXPECT_THAT(members_[1].Outcome(second), IsError(StatusCode::kAborted, "attempt 3"));
}

TEST_F(WorldsTest, AnAllGatherIsInGroupOrderAndSafeToRepeat) {
  StartWorld(2);
  ASSERT_TRUE(members_[0].Call(CreateGroup("g", {1, 0})).ok());
  members_[0].Ask(Exchange("g", 1, kAllGather, "zero"));
  const uint64_t repeated = members_[0].Ask(Exchange("g", 1, kAllGather, "zero"));
  EXPECT_FALSE(members_[0].replies.contains(repeated));
  EXPECT_THAT(members_[0].Call(Exchange("g", 1, kAllGather, "other")),
              IsError(StatusCode::kInvalidArgument, "two values"));
  EXPECT_THAT(members_[1].Call(Exchange("g", 1, kBroadcast)),
              IsError(StatusCode::kInvalidArgument, "disagree"));
  ASSERT_TRUE(members_[1].Call(Exchange("g", 1, kAllGather, "one")).ok());
  EXPECT_THAT(members_[0].replies.at(repeated).values(), ElementsAre("one", "zero"));
}

TEST_F(WorldsTest, LeavingFailsOnlyTheExchangesThatNeedTheMember) {
  StartWorld(3);
  const uint64_t waiting = members_[0].Ask(Exchange("world", 1, kAllGather));
  members_[2].Ask(Leave());
  EXPECT_THAT(members_[0].Outcome(waiting), IsError(StatusCode::kUnavailable, "rank 2 has left"));
  EXPECT_FALSE(members_[0].end);
  ASSERT_TRUE(members_[0].Call(CreateGroup("rest", {0, 1})).ok());
  EXPECT_TRUE(members_[0].Call(Exchange("rest", 1, kBroadcast, "id")).ok());
}

TEST_F(WorldsTest, WhatAMemberReceivesDoesNotGrowWithTheWorld) {
  StartWorld(4096);
  const std::string id(128, 'x');
  for (FakeMember& member : members_) {
    const uint64_t request = member.Ask(Exchange("world", 1, kBroadcast, id));
    ASSERT_THAT(member.replies.at(request).values(), ElementsAre(id));
    ASSERT_LT(member.bytes_received, 2 * id.size());
  }
  EXPECT_TRUE(std::ranges::is_sorted(Ranks()));
}

TEST(RankListTest, KeepsAnyListAndShortensRegularOnes) {
  std::mt19937 random(1);
  for (int size = 1; size <= 50; ++size) {
    std::vector<int> ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    EXPECT_EQ(CompressRanks(ranks).runs_size(), 1);
    std::shuffle(ranks.begin() + size / 3, ranks.end(), random);
    EXPECT_EQ(ExpandRanks(CompressRanks(ranks), size).value(), ranks);
  }
  EXPECT_EQ(FormatRanks(CompressRanks(std::vector{0, 2, 4, 6, 8, 10, 12, 14, 16, 1})),
            "[0..16 by 2, 1]");
}

TEST(ErrorTest, AMessageBecomesPrintableUtf8) {
  const v1::Error error = ToProto(absl::InternalError("caf\xc3\xa9 caf\xe9 \x1b[2J \xed\xa0\x80"));
  EXPECT_EQ(error.message(), "caf\xc3\xa9 caf\\xe9 \\x1b[2J \\xed\\xa0\\x80");
}

TEST_F(WorldsTest, ARepeatedChangeToTheStoreIsMadeOnce) {
  StartWorld(1);
  FakeMember& member = members_[0];
  v1::Request add;
  add.mutable_store()->set_add(5);
  const uint64_t first = member.Ask(add);
  member.Disconnect();
  member.replies.clear();
  member.Connect();
  add.set_id(first);
  add.set_epoch(member.start->epoch());
  coordinator_->Receive(member, add);
  EXPECT_THAT(member.replies.at(first).values(), ElementsAre("5"));
  EXPECT_THAT(member.replies.at(member.Ask(add)).values(), ElementsAre("10"));
}

TEST_F(WorldsTest, AWaitForAKeyEndsWithItsValueOrItsTime) {
  StartWorld(2);
  v1::Request request;
  request.mutable_store()->set_get_within_ms(1000);
  const uint64_t brief = members_[0].Ask(request);
  request.mutable_store()->set_get_within_ms(UINT64_MAX);
  const uint64_t patient = members_[0].Ask(request);
  Advance(seconds(2));
  EXPECT_THAT(members_[0].replies.at(brief).values(), ElementsAre());
  EXPECT_FALSE(members_[0].replies.contains(patient));
  request.mutable_store()->set_set("here");
  members_[1].Ask(request);
  EXPECT_THAT(members_[0].replies.at(patient).values(), ElementsAre("here"));
}

TEST_F(WorldsTest, AGroupIsDestroyedWhenAllItsMembersHaveAskedOrLeft) {
  StartWorld(3);
  ASSERT_TRUE(members_[0].Call(CreateGroup("g", {0, 1, 2})).ok());
  v1::Request destroy;
  destroy.mutable_destroy_group()->set_name("g");
  const uint64_t id = members_[0].Ask(destroy);
  members_[1].Ask(destroy);
  EXPECT_FALSE(members_[0].replies.contains(id));
  members_[2].Ask(Leave());
  EXPECT_TRUE(members_[0].Outcome(id).ok());

  // Rank 0 missed its reply, and repeats the request when the name means another group.
  ASSERT_TRUE(members_[1].Call(CreateGroup("g", {1, 0})).ok());
  members_[0].replies.clear();
  destroy.set_id(id);
  destroy.set_epoch(members_[0].start->epoch());
  coordinator_->Receive(members_[0], destroy);
  EXPECT_TRUE(members_[0].Outcome(id).ok());
  EXPECT_FALSE(members_[1].replies.contains(members_[1].Ask(destroy)));
}

class NodesTest : public FakeCluster {
 protected:
  FakeMember& Launch(int fewest, int most) {
    FakeMember& node = NewMember("node" + std::to_string(members_.size()));
    v1::Registration::Join& join = *node.registration.mutable_join();
    join.set_world("w");
    join.set_min_size(fewest);
    join.set_size(most);
    join.set_is_node(true);
    node.Connect();
    return node;
  }

  void Kill(FakeMember& node) {
    node.frozen = true;
    v1::ReportExitRequest report;
    report.set_incarnation(node.registration.incarnation());
    coordinator_->ReportExit(report);
  }

  static void Rejoin(FakeMember& node) {
    v1::Request ready;
    ready.mutable_ready();
    node.Ask(ready);
  }
};

TEST_F(NodesTest, SurvivorsGoOnAtOnce) {
  for (int i = 0; i < 3; ++i) Launch(1, 3);
  Kill(members_[0]);
  Rejoin(members_[1]);
  EXPECT_TRUE(members_[1].end);
  Rejoin(members_[2]);
  EXPECT_FALSE(members_[1].end);
  EXPECT_EQ(members_[1].start->size(), 2);
  EXPECT_EQ(members_[1].start->rank(), 0);
}

TEST_F(NodesTest, ADiagnosisTellsASpareFromANodeThatWaitsForOthers) {
  const auto diagnose = [](FakeMember& node) {
    v1::Request question;
    question.mutable_diagnose();
    const uint64_t id = node.Ask(question);
    return DiagnosisIn(node.replies.at(id).values());
  };
  FakeMember& first = Launch(2, 2);
  EXPECT_FALSE(diagnose(first).value().is_spare);
  Launch(2, 2);
  EXPECT_FALSE(diagnose(first));
  EXPECT_TRUE(diagnose(Launch(2, 2)).value().is_spare);
}

TEST_F(NodesTest, TheOldestLiveSpareTakesALostNodesPlaceAndNoSurvivors) {
  for (int i = 0; i < 5; ++i) {
    Launch(2, 2);
    Advance(seconds(1));
  }
  EXPECT_FALSE(members_[0].end);
  EXPECT_EQ(coordinator_->GetStatus().worlds(0).spares_size(), 3);
  members_[2].Disconnect();
  Kill(members_[0]);
  Advance(seconds(2));
  EXPECT_FALSE(members_[3].start);
  Rejoin(members_[1]);
  EXPECT_FALSE(members_[1].end);
  EXPECT_EQ(members_[3].start.value().rank(), 1);
  EXPECT_FALSE(members_[4].start);
}

TEST_F(NodesTest, ASpareThatWasAwayIsTakenInWhenThereIsRoom) {
  for (int i = 0; i < 3; ++i) Launch(1, 2);
  members_[2].Disconnect();
  Kill(members_[0]);
  Rejoin(members_[1]);
  EXPECT_EQ(members_[1].start->size(), 1);
  members_[2].Connect();
  Rejoin(members_[1]);
  EXPECT_EQ(members_[2].start.value().size(), 2);
}

TEST_F(NodesTest, SparesHearThatTheWorldIsOverEvenIfTheyWereAway) {
  for (int i = 0; i < 3; ++i) Launch(1, 1);
  members_[2].Disconnect();
  v1::Request conclude;
  conclude.mutable_conclude()->set_failure("it broke");
  members_[0].Ask(conclude);
  members_[2].Connect();
  for (const absl::Status& news :
       {members_[0].end.value(), members_[1].closed.value(), members_[2].closed.value()}) {
    EXPECT_THAT(news, IsError(StatusCode::kFailedPrecondition, "it broke"));
  }
  // The name is free before the last node has left.
  EXPECT_TRUE(Launch(1, 1).start);
}

}  // namespace
}  // namespace muster::coordinator
