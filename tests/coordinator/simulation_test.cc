// The core under seeded disorder: requests are lost, repeated and reordered, events are lost,
// members die, freeze and reconnect, and the coordinator crashes with changes not yet on disk.
#include <random>
#include <set>
#include <utility>

#include <absl/strings/str_format.h>

#include "proto/errors.h"
#include "proto/groups.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support/scratch_folder.h"

namespace muster::coordinator {
namespace {

constexpr Duration kLease = std::chrono::seconds(2);
constexpr size_t kActors = 8;
constexpr int kSteps = 6000;

// A member, as it knows itself.
struct Actor {
  v1::Registration registration;
  v1::EpochStart start;
  bool ended = false;
  bool dropped = false;
  bool frozen = false;
  uint32_t attempt = 0;
  int stored_rounds = 0;
  MemberLink* stream = nullptr;
  std::vector<v1::Request> requests = {{}};  // By id.
  std::set<uint64_t> stale;                  // Those that first arrived after their epoch's end.
  std::set<uint64_t> arrived;
};

// The id that rank 0 broadcasts.
std::string IdFor(uint64_t epoch, uint32_t attempt) {
  return absl::StrFormat("%d/%d", epoch, attempt);
}

// Sees all that the coordinator says, and holds it to its promises.
class Auditor {
 public:
  void Check(const Actor& actor, const v1::Event& event) {
    EXPECT_FALSE(actor.dropped) << "a dropped member was told " << event.ShortDebugString();
    if (event.has_epoch_start()) CheckStart(actor, event.epoch_start());
    if (event.has_reply() && !event.reply().has_error()) CheckReply(actor, event.reply());
  }

  size_t epochs() const { return worlds_.size(); }
  size_t additions() const { return sums_.size(); }
  int stored_rounds() const { return stored_rounds_; }

 private:
  using RequestId = std::pair<Incarnation, uint64_t>;

  template <typename Key, typename Value>
  static bool AlwaysSame(std::map<Key, Value>& seen, const Key& key, const Value& value) {
    return seen.try_emplace(key, value).first->second == value;
  }

  void CheckStart(const Actor& actor, const v1::EpochStart& start) {
    EXPECT_GE(start.epoch(), actor.start.epoch());
    EXPECT_LT(start.rank(), start.size());
    EXPECT_TRUE(AlwaysSame(ranks_, {start.epoch(), start.rank()}, actor.registration.incarnation()))
        << "a rank was given twice";
    if (start.has_job() && !worlds_.contains(start.epoch())) {
      EXPECT_GE(start.stored_rounds(), stored_rounds_) << "acknowledged trees were lost";
    }
    EXPECT_TRUE(AlwaysSame(worlds_, start.epoch(), {start.world(), start.size()}))
        << "an epoch was used twice";
  }

  void CheckReply(const Actor& actor, const v1::Reply& reply) {
    const v1::Request& request = actor.requests.at(reply.id());
    EXPECT_FALSE(actor.stale.contains(reply.id())) << "accepted " << request.ShortDebugString();
    if (request.has_exchange()) {
      EXPECT_EQ(reply.values(0), IdFor(request.epoch(), request.exchange().attempt()));
    } else if (request.has_store()) {
      const RequestId id = {actor.registration.incarnation(), reply.id()};
      EXPECT_TRUE(AlwaysSame(sums_, id, reply.values(0))) << "an addition was made twice";
      EXPECT_TRUE(AlwaysSame(adders_, {request.epoch(), reply.values(0)}, id))
          << "an acknowledged addition was lost";
    } else if (request.has_checkpoint()) {
      EXPECT_GE(std::stoi(reply.values(0)), stored_rounds_) << "acknowledged trees were lost";
      stored_rounds_ = std::stoi(reply.values(0));
    }
  }

  std::map<std::pair<uint64_t, int>, Incarnation> ranks_;
  std::map<uint64_t, std::pair<std::string, int>> worlds_;
  std::map<RequestId, std::string> sums_;
  std::map<std::pair<uint64_t, std::string>, RequestId> adders_;
  int stored_rounds_ = 0;
};

class Stream final : public MemberLink {
 public:
  Stream(Actor& actor, Auditor& auditor, std::mt19937& random)
      : actor(actor), auditor_(auditor), random_(random) {}

  void Send(v1::Event event) override {
    auditor_.Check(actor, event);
    if (event.has_welcome()) actor.registration.set_resume(true);
    if (random_() % 20 == 0) return;
    if (event.has_epoch_start() && event.epoch_start().epoch() != actor.start.epoch()) {
      actor.start = event.epoch_start();
      actor.ended = false;
      actor.attempt = 0;
    }
    actor.ended |= event.has_epoch_end() && event.epoch_end().epoch() == actor.start.epoch();
    const v1::Reply& reply = event.reply();
    if (actor.requests.at(reply.id()).has_checkpoint() && !reply.has_error()) {
      actor.stored_rounds = std::stoi(reply.values(0));
    }
  }

  void Close(const absl::Status& status) override {
    open = false;
    actor.dropped |= absl::IsNotFound(status) && actor.registration.resume();
  }

  Actor& actor;
  bool open = true;

 private:
  Auditor& auditor_;
  std::mt19937& random_;
};

class SimulationTest : public testing::TestWithParam<int> {
 protected:
  struct Message {
    Stream* stream;
    uint64_t id;
  };

  SimulationTest() {
    Crash();
    for (size_t i = 0; i < kActors; ++i) living_.push_back(&NewActor(i));
  }

  size_t Below(size_t limit) { return random_() % limit; }

  // Half are workers, and half are members of a world of 2 to 4.
  Actor& NewActor(size_t place) {
    Actor& actor = actors_.emplace_back();
    actor.registration.set_incarnation(actors_.size());
    actor.registration.mutable_process()->set_host("node" + std::to_string(Below(3)));
    actor.registration.mutable_process()->set_device(v1::DEVICE_KIND_CPU);
    if (place % 2 == 0) {
      actor.registration.mutable_worker();
    } else {
      actor.registration.mutable_join()->set_world("w");
      actor.registration.mutable_join()->set_size(4);
      actor.registration.mutable_join()->set_min_size(2);
    }
    return actor;
  }

  void Crash() {
    core_.reset();
    for (Stream& stream : streams_) stream.open = false;
    core_ = Coordinator::Open(state_.Path(), kLease, [this] { return now_; }).value();
  }

  void Connect(Actor& actor) {
    actor.stream = &streams_.emplace_back(actor, auditor_, random_);
    v1::Request request;
    *request.mutable_registration() = actor.registration;
    core_->Receive(*actor.stream, request);
  }

  void Ask(Actor& actor) {
    v1::Request& request = actor.requests.emplace_back();
    request.set_id(actor.requests.size() - 1);
    request.set_epoch(actor.start.epoch());
    const size_t kind = Below(100);
    if (kind < (actor.ended ? 60 : 1)) {
      request.mutable_ready();
    } else if (kind < 2) {
      *request.mutable_failure() = ToProto(absl::UnavailableError("reset"));
    } else if (kind < 40) {
      request.mutable_store()->set_add(1);
    } else if (kind < 70) {
      actor.attempt += Below(2);
      request.mutable_exchange()->set_group(kWorldGroup);
      request.mutable_exchange()->set_kind(v1::Exchange::KIND_BROADCAST);
      request.mutable_exchange()->set_attempt(actor.attempt);
      request.mutable_exchange()->set_value(IdFor(request.epoch(), actor.attempt));
    } else {
      request.mutable_checkpoint()->set_first_round(actor.stored_rounds);
      request.mutable_checkpoint()->set_rounds(1);
      request.mutable_checkpoint()->mutable_progress()->set_total_rounds(kSteps);
    }
    in_flight_.push_back({static_cast<Stream*>(actor.stream), request.id()});
  }

  void Deliver() {
    std::swap(in_flight_[Below(in_flight_.size())], in_flight_.back());
    auto [stream, id] = in_flight_.back();
    if (Below(4) > 0) in_flight_.pop_back();
    Actor& actor = stream->actor;
    if (Below(2) == 0) stream = static_cast<Stream*>(actor.stream);  // Repeated after reconnecting.
    if (!stream->open || Below(10) == 0) return;
    const v1::Request& request = actor.requests[id];
    if (actor.arrived.insert(id).second && request.epoch() < actor.start.epoch()) {
      actor.stale.insert(id);
    }
    core_->Receive(*stream, request);
  }

  void Tick() {
    now_ += kLease / 16;
    for (Actor* actor : living_) {
      if (actor->frozen) continue;
      if (actor->stream == nullptr || !static_cast<Stream*>(actor->stream)->open) Connect(*actor);
      core_->Receive(*actor->stream, v1::Request());
    }
    core_->Tick();
    core_->GetStatus();  // Waits for the disk, which keeps the run repeatable.
  }

  void Step() {
    const size_t place = Below(kActors);
    Actor& actor = *living_[place];
    const size_t move = Below(1000);
    if (move < 4) return Crash();
    if (move < 10 || (move < 100 && actor.dropped)) {
      v1::ReportExitRequest exit;
      exit.set_incarnation(actor.registration.incarnation());
      if (Below(2) == 0) core_->ReportExit(exit);
      living_[place] = &NewActor(place);
    } else if (move < 13 || (move < 20 && actor.frozen)) {
      actor.frozen = !actor.frozen;
    } else if (move < 30) {
      if (actor.stream != nullptr && Below(2) == 0) core_->Detach(*actor.stream);
      Connect(actor);
    } else if (move < 90) {
      Tick();
    } else if (move < 450) {
      if (actor.start.epoch() > 0 && !actor.frozen) Ask(actor);
    } else if (!in_flight_.empty()) {
      Deliver();
    }
  }

  const ScratchFolder state_;
  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  Instant now_;
  Auditor auditor_;
  std::deque<Actor> actors_;
  std::vector<Actor*> living_;
  std::deque<Stream> streams_;
  std::vector<Message> in_flight_;
  std::unique_ptr<Coordinator> core_;
};

TEST_P(SimulationTest, GivesNoRankTwiceReusesNoIdAcceptsNoStaleMemberAndLosesNoWrite) {
  v1::SubmitJobRequest job;
  job.mutable_spec()->add_data("/data.csv");
  job.mutable_spec()->set_workers(3);
  ASSERT_TRUE(core_->SubmitJob(job).ok());
  for (int step = 0; step < kSteps && !HasFailure(); ++step) Step();
  EXPECT_GT(auditor_.epochs(), 10);
  EXPECT_GT(auditor_.additions(), 50);
  EXPECT_GT(auditor_.stored_rounds(), 5);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SimulationTest, testing::Range(0, 6));

}  // namespace
}  // namespace muster::coordinator
