// Worlds that clients reserve, and the calls on them.
#include <google/protobuf/text_format.h>

#include "tests/coordinator/fake_cluster.h"

namespace muster::coordinator {
namespace {

using absl::StatusCode;

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

class ReservationsTest : public FakeCluster {
 protected:
  // Empty while the call is open.
  using Outcome = std::optional<absl::Status>;

  ReservationsTest() {
    for (int i = 0; i < 4; ++i) {
      FakeMember& worker = NewMember("node" + std::to_string(i));
      worker.registration.mutable_worker();
      worker.Connect();
    }
  }

  auto Record() {
    return [&outcome = outcomes_.emplace_back()](const auto& response) {
      EXPECT_FALSE(outcome) << "answered twice";
      outcome = response.status();
    };
  }

  const Outcome& Create(const std::string& request) {
    coordinator_->CreateWorld(Parse<v1::CreateWorldRequest>(request), Record());
    return outcomes_.back();
  }

  const Outcome& Collect(const std::string& request) {
    coordinator_->RunCollective(Parse<v1::RunCollectiveRequest>("world: 'w' " + request), Record());
    return outcomes_.back();
  }

  absl::Status CreateGroups(const std::string& request) {
    return coordinator_->CreateGroups(Parse<v1::CreateGroupsRequest>("world: 'w' " + request))
        .status();
  }

  static void Finish(FakeMember& worker) {
    v1::Request request;
    request.mutable_task_result()->set_id(worker.tasks.back().id());
    EXPECT_TRUE(worker.Call(request).ok());
  }

  std::deque<Outcome> outcomes_;
};

constexpr char kBarrier[] = "collective { kind: KIND_BARRIER }";

TEST_F(ReservationsTest, TheSameRequestTwiceIsOneWorld) {
  EXPECT_TRUE(Create("name: 'w' mesh: '1x3'")->ok());
  EXPECT_TRUE(Create("name: 'w' mesh: '1x3'")->ok());
  EXPECT_THAT(*Create("name: 'w' size: 1"), IsError(StatusCode::kAlreadyExists, "'w'"));
  EXPECT_THAT(*Create("name: 'x' size: 2"), IsError(StatusCode::kResourceExhausted, "1 of them"));
  EXPECT_TRUE(Create("name: 'rest'")->ok());
  EXPECT_EQ(members_[3].start->size(), 1);
}

TEST_F(ReservationsTest, RefusesBadWorlds) {
  for (const char* request :
       {"name: ''", "name: 'job/1'", "name: 'w' size: -1", "name: 'w' mesh: 'x'",
        "name: 'w' mesh: '2x2' size: 3", "name: 'w' mesh: '-1x3'", "name: 'w' mesh: '99999x99999'",
        "name: 'w' device: 7"}) {
    EXPECT_EQ(Create(request)->code(), StatusCode::kInvalidArgument) << request;
  }
}

TEST_F(ReservationsTest, WaitsForWorkersThatAreLettingGoUnlessAJobTakesThem) {
  const auto recycle = [&] {
    for (FakeMember& worker : members_) worker.Ask(Parse<v1::Request>("ready {}"));
  };
  Create("name: 'w'");
  ASSERT_TRUE(coordinator_->DestroyWorld("w").ok());
  const Outcome& second = Create("name: 'w'");
  EXPECT_FALSE(second);
  recycle();
  EXPECT_TRUE(second->ok());

  ASSERT_TRUE(coordinator_->SubmitJob(Parse<v1::SubmitJobRequest>("spec { data: '/a' }")).ok());
  ASSERT_TRUE(coordinator_->DestroyWorld("w").ok());
  const Outcome& third = Create("name: 'w'");
  recycle();
  Advance(std::chrono::seconds(1));
  EXPECT_EQ(third->code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(coordinator_->DestroyWorld(members_[0].start->world()).code(),
            StatusCode::kFailedPrecondition);
}

TEST_F(ReservationsTest, CreatesAllGroupsOrNone) {
  Create("name: 'w' mesh: 'dp=2,tp=2'");
  EXPECT_TRUE(CreateGroups("name: 'g.2' ranks: [3, 2]").ok());
  EXPECT_THAT(CreateGroups("name: 'g' axes: 'tp'"),
              IsError(StatusCode::kAlreadyExists, "has ranks [3, 2], not [2, 3]"));
  for (const char* layout : {"", "ranks: 4", "ranks: [0, 0]", "ranks: -1", "axes: 'pp'",
                             "ranks: 0 axes: 'tp'", "tensor_map: '[2]'", "tensor_map: '[[['"}) {
    EXPECT_EQ(CreateGroups(std::string("name: 'g' ") + layout).code(), StatusCode::kInvalidArgument)
        << layout;
  }
  EXPECT_EQ(coordinator_->GetWorld("w")->groups_size(), 2);
}

TEST_F(ReservationsTest, RefusesBadCollectivesBeforeAnyWorkerHearsOfThem) {
  Create("name: 'w' size: 2");
  const std::string two = " inputs { ints: [1, 2] } inputs { ints: [3, 4] }";
  const std::string reduce = "collective { kind: KIND_REDUCE type: TYPE_INT8 } ";
  const std::string scatter = "collective { kind: KIND_REDUCE_SCATTER type: TYPE_INT8 ";
  const std::string broadcast = "collective { kind: KIND_BROADCAST type: ";
  const std::pair<std::string, const char*> cases[] = {
      {two, "known kind"},
      {"collective { kind: 99 }", "known kind"},
      {"collective { kind: KIND_ALL_REDUCE }" + two, "known type"},
      {"collective { kind: KIND_ALL_REDUCE type: -3 }" + two, "known type"},
      {"collective { kind: KIND_ALL_REDUCE type: TYPE_INT8 op: 9 }" + two, "op is unknown"},
      {"collective { kind: KIND_ALL_REDUCE type: TYPE_INT8 root: 1 }" + two, "takes no root"},
      {"collective { kind: KIND_ALL_GATHER type: TYPE_INT8 op: OP_MAX }" + two, "takes no op"},
      {"collective { kind: KIND_REDUCE type: TYPE_INT8 root: 2 }" + two, "outside a group of 2"},
      {"collective { kind: KIND_SEND type: TYPE_INT8 } inputs {}", "other than its root"},
      {kBarrier + two, "takes 0 inputs"},
      {reduce + "inputs {}", "takes 2 inputs, not 1"},
      {reduce + "inputs { ints: 1 } inputs {}", "input 1 has 0 elements"},
      {reduce + "inputs { floats: 1 } inputs {}", "as ints or as data"},
      {reduce + "inputs { ints: 1 data: 'a' } inputs {}", "as ints or as data"},
      {reduce + "inputs { ints: -129 } inputs { ints: 1 }", "-129 does not fit int8"},
      {broadcast + "TYPE_UINT8 } inputs { uints: 256 }", "does not fit"},
      {broadcast + "TYPE_FLOAT16 } inputs { floats: 65520 }", "does not fit"},
      {broadcast + "TYPE_INT32 } inputs { data: 'abcde' }", "no whole number"},
      {broadcast + "TYPE_INT8 } inputs { data: '" + std::string(131073, 'a') + "' }", "at most"},
      {scatter + "} inputs { ints: 1 } inputs { ints: 1 }", "do not divide"},
      {scatter + "counts: [3, -1] }" + two, "must share"},
      {scatter + "counts: [2] }" + two, "must share"},
  };
  for (const auto& [request, message] : cases) {
    EXPECT_THAT(Collect(request).value_or(absl::OkStatus()),
                IsError(StatusCode::kInvalidArgument, message));
  }
  EXPECT_EQ(Collect(std::string("group: 'none' ") + kBarrier)->code(), StatusCode::kNotFound);
  EXPECT_TRUE(members_[0].tasks.empty());
}

TEST_F(ReservationsTest, CallsRunInTurnAndATaskIsSentAgainAfterAReconnection) {
  Create("name: 'w' size: 2");
  const Outcome& first = Collect(kBarrier);
  const Outcome& second = Collect(kBarrier);
  members_[1].Disconnect();
  members_[1].tasks.clear();
  members_[1].Connect();
  Finish(members_[0]);
  Finish(members_[0]);
  EXPECT_FALSE(first);
  Finish(members_[1]);
  EXPECT_TRUE(first->ok());
  EXPECT_FALSE(second);

  for (size_t i = 1; i < TaskQueue::kMaxCalls; ++i) EXPECT_FALSE(Collect(kBarrier));
  EXPECT_EQ(Collect(kBarrier)->code(), StatusCode::kResourceExhausted);
  ASSERT_TRUE(coordinator_->DestroyWorld("w").ok());
  EXPECT_THAT(*second, IsError(StatusCode::kAborted, "destroyed"));
  EXPECT_FALSE(members_[0].end->ok());
}

TEST_F(ReservationsTest, ALostWorkerIsNamedToOpenAndLaterCalls) {
  Create("name: 'w'");
  EXPECT_EQ(members_[0].Call(Parse<v1::Request>("result {}")).code(), StatusCode::kInvalidArgument);
  const Outcome& open = Collect(kBarrier);
  members_[2].frozen = true;
  Advance(2 * kLease);
  EXPECT_THAT(*open, IsError(StatusCode::kAborted, "rank 2 (host node2"));
  EXPECT_THAT(*Collect(kBarrier), IsError(StatusCode::kNotFound, "rank 2 (host node2"));
}

}  // namespace
}  // namespace muster::coordinator
