// Jobs: queueing, failures and the store.
#include <algorithm>

#include <sqlite3.h>

#include "coordinator/http/metrics.h"
#include "proto/curves.h"
#include "proto/errors.h"
#include "proto/status_words.h"
#include "tests/coordinator/fake_cluster.h"
#include "tests/support/scratch_folder.h"

namespace muster::coordinator {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

v1::SubmitJobRequest JobRequest(const std::string& id, int workers) {
  v1::SubmitJobRequest request;
  request.set_id(id);
  request.mutable_spec()->add_data("/data.csv");
  request.mutable_spec()->set_workers(workers);
  return request;
}

v1::Request Chunk(int64_t offset, const std::string& data) {
  v1::Request request;
  request.mutable_model_chunk()->set_offset(offset);
  request.mutable_model_chunk()->set_data(data);
  return request;
}

v1::Request Trees(int first_round, int rounds, const std::string& text) {
  v1::Request request;
  v1::Checkpoint& checkpoint = *request.mutable_checkpoint();
  checkpoint.set_first_round(first_round);
  checkpoint.set_rounds(rounds);
  checkpoint.set_text(text);
  checkpoint.set_size(std::ssize(text));
  checkpoint.mutable_progress()->set_total_rounds(100);
  return request;
}

v1::Request Result(int64_t model_size) {
  v1::Request request;
  request.mutable_result()->set_model_size(model_size);
  return request;
}

v1::Request Failure(const absl::Status& error) {
  v1::Request request;
  *request.mutable_failure() = ToProto(error);
  return request;
}

v1::Request Ready() {
  v1::Request request;
  request.mutable_ready();
  return request;
}

class JobsTest : public FakeCluster {
 protected:
  void AddWorkers(int count, v1::DeviceKind device = v1::DEVICE_KIND_CPU,
                  const std::string& host = "host") {
    for (int i = 0; i < count; ++i) {
      FakeMember& worker = NewMember(host, device);
      worker.registration.mutable_worker();
      worker.Connect();
    }
  }

  void Submit(const std::string& id, int workers) {
    ASSERT_TRUE(coordinator_->SubmitJob(JobRequest(id, workers)).ok());
    if (!members_.empty()) members_[0].Settle();
  }

  void StartJobOn(int workers) {
    AddWorkers(workers);
    Submit("job", workers);
  }

  v1::Job Job(const std::string& id = "job") {
    const v1::ClusterStatus status = coordinator_->GetStatus();
    const auto job = std::ranges::find(status.jobs(), id, &v1::Job::id);
    return job == status.jobs().end() ? v1::Job() : *job;
  }

  std::string State(const std::string& id = "job") { return StateName(Job(id)); }

  void Kill(const FakeMember& worker) {
    v1::ReportExitRequest report;
    report.set_incarnation(worker.registration.incarnation());
    report.set_cause("killed");
    coordinator_->ReportExit(report);
  }

  // The survivors let go of their epoch, and the wait for replacements runs out.
  void Regroup() {
    for (FakeMember& worker : members_) {
      if (worker.end && !worker.closed) worker.Ask(Ready());
    }
    Advance(std::chrono::seconds(1));
  }

  static void Finish(FakeMember& rank_zero, const std::string& model = "model") {
    ASSERT_TRUE(rank_zero.Call(Chunk(0, model)).ok());
    ASSERT_TRUE(rank_zero.Call(Result(model.size())).ok());
  }

  const ScratchFolder state_;
};

TEST_F(JobsTest, AJobWaitsForWorkersRunsAndYieldsItsModel) {
  struct : JobWatcher {
    void OnChange(const v1::Job& job) override { seen.push_back(StateName(job)); }
    std::vector<std::string> seen;
  } watcher;
  AddWorkers(1);
  Submit("job", 2);
  ASSERT_TRUE(coordinator_->WatchJob("job", watcher).ok());
  EXPECT_THAT(Job().waiting_for(), HasSubstr("needs 2"));
  AddWorkers(1);
  EXPECT_THAT(members_[1].start.value().job().data(), ElementsAre("/data.csv"));
  EXPECT_EQ(coordinator_->ReadModel("job", 0).status().code(), StatusCode::kFailedPrecondition);

  EXPECT_EQ(members_[1].Call(Chunk(0, "x")).code(), StatusCode::kPermissionDenied);
  ASSERT_TRUE(members_[0].Call(Chunk(3, "de")).ok());
  EXPECT_EQ(members_[0].Call(Result(5)).code(), StatusCode::kDataLoss);
  ASSERT_TRUE(members_[0].Call(Chunk(0, "abc")).ok());
  ASSERT_TRUE(members_[0].Call(Chunk(0, "abc")).ok());
  ASSERT_TRUE(members_[0].Call(Result(5)).ok());

  EXPECT_THAT(watcher.seen, ElementsAre("queued", "running", "succeeded"));
  EXPECT_EQ(members_[1].end, absl::OkStatus());
  EXPECT_EQ(coordinator_->ReadModel("job", 0)->data(), "abc");
  EXPECT_EQ(coordinator_->ReadModel("job", 3)->data(), "de");
  EXPECT_EQ(coordinator_->ReadModel("job", 5)->data(), "");
}

TEST_F(JobsTest, ARepeatedSubmissionIsOneJob) {
  Submit("job", 1);
  Submit("job", 1);
  EXPECT_EQ(coordinator_->GetStatus().jobs_size(), 1);
  EXPECT_EQ(coordinator_->SubmitJob(JobRequest("job", 2)).status().code(),
            StatusCode::kAlreadyExists);
}

TEST_F(JobsTest, RefusesABadSpec) {
  const auto refusal = [&](void (*spoil)(v1::JobSpec&)) {
    v1::SubmitJobRequest request = JobRequest("", 4);
    spoil(*request.mutable_spec());
    return coordinator_->SubmitJob(request).status();
  };
  constexpr StatusCode kInvalid = StatusCode::kInvalidArgument;
  EXPECT_THAT(refusal([](auto& spec) { spec.clear_data(); }), IsError(kInvalid, "needs data"));
  EXPECT_THAT(refusal([](auto& spec) { spec.add_valid("v.csv"); }), IsError(kInvalid, "v.csv"));
  EXPECT_THAT(refusal([](auto& spec) { spec.set_workers(-1); }), IsError(kInvalid, "workers"));
  EXPECT_THAT(refusal([](auto& spec) { spec.set_feature_blocks(3); }), IsError(kInvalid, "blocks"));
}

TEST_F(JobsTest, JobsStartInOrderUnlessOneCannotFit) {
  AddWorkers(3);
  Submit("huge", 100);
  Submit("first", 2);
  Submit("all", 0);
  Submit("small", 1);
  EXPECT_EQ(State("first"), "running");
  EXPECT_EQ(State("small"), "queued");

  Finish(members_[0]);
  ASSERT_TRUE(members_[0].Call(Ready()).ok());
  EXPECT_EQ(State("all"), "queued");
  ASSERT_TRUE(members_[1].Call(Ready()).ok());
  EXPECT_EQ(Job("all").workers(), 3);
  EXPECT_EQ(members_[2].Call(Ready()).code(), StatusCode::kAborted);
  EXPECT_EQ(State("small"), "queued");
}

TEST_F(JobsTest, AWorldIsAllGpuOrAllCpu) {
  AddWorkers(1, v1::DEVICE_KIND_CUDA);
  AddWorkers(2);
  Submit("three", 3);
  Submit("two", 2);
  Submit("one", 1);
  EXPECT_EQ(State("three"), "queued");
  EXPECT_EQ(Job("two").device(), v1::DEVICE_KIND_CPU);
  EXPECT_EQ(Job("one").device(), v1::DEVICE_KIND_CUDA);
}

TEST_F(JobsTest, ADisconnectedWorkerIsNeitherListedNorGivenAJob) {
  AddWorkers(1);
  members_[0].Disconnect();
  Submit("job", 1);
  EXPECT_EQ(coordinator_->GetStatus().workers_size(), 0);
  EXPECT_EQ(State(), "queued");
  members_[0].Connect();
  EXPECT_EQ(State(), "running");
}

TEST_F(JobsTest, BadInputFailsTheJobOnceWithItsFirstCause) {
  StartJobOn(3);
  members_[2].Ask(Failure(absl::UnavailableError("connection reset")));
  members_[1].Ask(Failure(absl::InvalidArgumentError("data.csv:7: bad")));
  members_[0].Ask(Failure(absl::InternalError("later")));
  EXPECT_EQ(Job().error().message(), "data.csv:7: bad");
  EXPECT_THAT(members_[0].end.value(), IsError(StatusCode::kInvalidArgument, "data.csv:7"));
}

TEST_F(JobsTest, AWorkersOwnFailureNamesIt) {
  StartJobOn(2);
  members_[1].Ask(Failure(absl::ResourceExhaustedError("out of memory")));
  EXPECT_EQ(Job().error().message(), "rank 1 (host host, pid 101): out of memory");
}

TEST_F(JobsTest, AJobKeepsItsTreesAndStaysOffAHostWithAnErrorOfItsOwn) {
  AddWorkers(2, v1::DEVICE_KIND_CPU, "broken");
  AddWorkers(1);
  Submit("job", 3);
  members_[0].Ask(Trees(0, 1, "a"));
  members_[1].Ask(Failure(absl::UnknownError("Input/output error")));
  Regroup();
  EXPECT_EQ(Job().last_loss(), "rank 1 (host broken, pid 101): Input/output error");
  EXPECT_EQ(members_[2].start.value().stored_rounds(), 1);

  AddWorkers(1, v1::DEVICE_KIND_CPU, "broken");
  members_[2].Ask(Trees(1, 1, "b"));
  EXPECT_EQ(Job().workers(), 1);
  Kill(members_[2]);
  EXPECT_THAT(Job().waiting_for(), HasSubstr("0 on CPUs connected on hosts other than broken"));
  Submit("other", 3);
  EXPECT_EQ(State("other"), "running");
}

TEST_F(JobsTest, AnErrorThatEveryHostHasSoonFailsTheJob) {
  for (int i = 0; i < 10; ++i) AddWorkers(1, v1::DEVICE_KIND_CPU, std::to_string(i));
  Submit("job", 10);
  for (int i = 0; i < Scheduler::kMaxFaults; ++i) {
    EXPECT_EQ(Job().workers(), 10 - i);
    members_[i].Ask(Failure(absl::FailedPreconditionError("cannot load NCCL")));
    Regroup();
  }
  EXPECT_THAT(Job().error().message(), HasSubstr("rank 0 (host 0, pid 100): cannot load NCCL"));
}

TEST_F(JobsTest, AJobFailsAtOnceIfTooFewWorkersAreOnOtherHosts) {
  AddWorkers(1, v1::DEVICE_KIND_CPU, "broken");
  AddWorkers(1);
  v1::SubmitJobRequest request = JobRequest("job", 2);
  request.mutable_spec()->set_min_workers(2);
  ASSERT_TRUE(coordinator_->SubmitJob(request).ok());
  members_[0].Ask(Failure(absl::UnknownError("Input/output error")));
  EXPECT_EQ(Job().error().message(), "rank 0 (host broken, pid 100): Input/output error");
}

TEST_F(JobsTest, ABrokenStreamIsNoProofOfDeathUntilAPeerComplains) {
  StartJobOn(2);
  members_[1].Disconnect();
  EXPECT_EQ(Job().recoveries(), 0);
  members_[0].Ask(Failure(absl::UnavailableError("connection reset")));
  EXPECT_THAT(Job().last_loss(), HasSubstr("rank 1 (host host, pid 101) was lost"));
}

TEST_F(JobsTest, AComplaintWaitsForTheBrokenStream) {
  StartJobOn(2);
  members_[0].Ask(Failure(absl::UnavailableError("connection reset")));
  EXPECT_EQ(Job().recoveries(), 0);
  members_[1].Disconnect();
  EXPECT_THAT(Job().last_loss(), HasSubstr("rank 1 (host host, pid 101) was lost"));
}

TEST_F(JobsTest, AComplaintThatNoLossExplainsIsRetriedAndThenStands) {
  StartJobOn(2);
  for (int i = 0; i < Scheduler::kMaxFaults; ++i) {
    EXPECT_EQ(State(), "running");
    members_[0].Ask(Failure(absl::UnavailableError(i == 0 ? "no route to host" : "later")));
    Advance(Coordinator::kInquiryTime);
    Regroup();
  }
  EXPECT_THAT(Job().error().message(), HasSubstr("rank 0 (host host, pid 100): no route to host"));
}

TEST_F(JobsTest, AJobThatKillsEveryWorkerFailsWithTheFirstCause) {
  Submit("job", 1);
  for (int i = 0; i < Scheduler::kMaxLosses; ++i) {
    AddWorkers(1);
    Kill(members_.back());
  }
  EXPECT_THAT(Job().error().message(), HasSubstr("rank 0 (host host, pid 100) was lost: killed"));
}

TEST_F(JobsTest, ASpareTakesOverFromTheTreesThatASurvivorHandsIn) {
  StartJobOn(2);
  AddWorkers(1);
  members_[0].Ask(Trees(0, 2, "ab"));
  Kill(members_[0]);
  Kill(members_[0]);
  EXPECT_THAT(members_[1].end.value(), IsError(StatusCode::kUnavailable, "pid 100) was lost"));
  EXPECT_FALSE(members_[2].start);
  EXPECT_EQ(members_[1].replies[members_[1].Ask(Trees(0, 3, "abc"))].values(0), "2");
  members_[1].Ask(Trees(2, 1, "c"));
  Regroup();

  EXPECT_EQ(members_[2].start.value().stored_rounds(), 3);
  v1::Request fetch;
  fetch.mutable_fetch_trees();
  EXPECT_THAT(members_[1].replies[members_[1].Ask(fetch)].values(), ElementsAre("3", "ab", "c"));
  EXPECT_EQ(Job().recoveries(), 1);
}

TEST_F(JobsTest, ALongCheckpointCountsOnceItIsWhole) {
  StartJobOn(1);
  v1::Request first = Trees(0, 1, "ab");
  first.mutable_checkpoint()->set_size(4);
  v1::Request second = first;
  second.mutable_checkpoint()->set_offset(2);
  for (const v1::Request& request : {second, first, first}) members_[0].Ask(request);
  EXPECT_EQ(Job().stored_rounds(), 0);
  members_[0].Ask(second);
  EXPECT_EQ(Job().stored_rounds(), 1);
}

TEST_F(JobsTest, AShrunkenJobThatRunsOutOfMemoryWaitsWithItsTrees) {
  AddWorkers(2);
  ASSERT_TRUE(coordinator_->SubmitJob(JobRequest("job", 2)).ok());
  members_[0].Ask(Trees(0, 1, "a"));
  Kill(members_[0]);
  Regroup();
  v1::Request failure;
  *failure.mutable_failure() = ToProto(absl::ResourceExhaustedError("out of memory"));
  members_[1].Ask(failure);
  Regroup();
  EXPECT_THAT(Job().waiting_for(), HasSubstr("needs 2"));
  AddWorkers(1);
  EXPECT_EQ(Job().workers(), 2);
  EXPECT_EQ(Job().stored_rounds(), 1);
}

TEST_F(JobsTest, ANewcomerWithTooLittleMemoryCostsNoTrees) {
  AddWorkers(1);
  Submit("job", 0);
  AddWorkers(1, v1::DEVICE_KIND_CPU, "small");
  members_[0].Ask(Trees(0, 1, "a"));
  Regroup();
  members_[1].Ask(Failure(absl::ResourceExhaustedError("out of memory")));
  Regroup();
  EXPECT_EQ(Job().workers(), 1);
  EXPECT_EQ(members_[0].start.value().stored_rounds(), 1);
}

TEST_F(JobsTest, AJobWithoutASizeTakesInWorkersThatArrive) {
  AddWorkers(1);
  ASSERT_TRUE(coordinator_->SubmitJob(JobRequest("job", 0)).ok());
  AddWorkers(2);
  members_[0].Ask(Trees(0, 1, "a"));
  Regroup();
  EXPECT_EQ(Job().workers(), 3);
}

TEST_F(JobsTest, AJobShrinksWaitsBelowItsMinimumAndGrowsBack) {
  AddWorkers(3);
  v1::SubmitJobRequest request = JobRequest("job", 3);
  request.mutable_spec()->set_min_workers(2);
  ASSERT_TRUE(coordinator_->SubmitJob(request).ok());
  Kill(members_[0]);
  Regroup();
  EXPECT_EQ(Job().workers(), 2);
  Kill(members_[1]);
  Regroup();
  EXPECT_THAT(Job().waiting_for(), HasSubstr("needs 2"));

  AddWorkers(3);
  EXPECT_EQ(Job().workers(), 2);
  members_[2].Ask(Trees(0, 1, "a"));
  Regroup();
  EXPECT_EQ(Job().workers(), 3);
  EXPECT_EQ(Job().recoveries(), 2);
}

TEST_F(JobsTest, CancellingEndsQueuedAndRunningJobsOnly) {
  StartJobOn(1);
  Submit("queued", 1);
  Submit("next", 1);
  EXPECT_EQ(StateName(*coordinator_->CancelJob("queued")), "cancelled");
  EXPECT_EQ(StateName(*coordinator_->CancelJob("job")), "cancelled");
  EXPECT_EQ(members_[0].end.value().code(), StatusCode::kCancelled);
  ASSERT_TRUE(members_[0].Call(Ready()).ok());
  Finish(members_[0]);
  EXPECT_EQ(StateName(*coordinator_->CancelJob("next")), "succeeded");
  EXPECT_EQ(coordinator_->CancelJob("none").status().code(), StatusCode::kNotFound);
}

TEST_F(JobsTest, ForgetsTheOldestFinishedJobs) {
  Submit("unfinished", 1);
  for (size_t i = 0; i <= Jobs::kFinishedJobsKept; ++i) {
    Submit(std::to_string(i), 1);
    ASSERT_TRUE(coordinator_->CancelJob(std::to_string(i)).ok());
  }
  EXPECT_EQ(coordinator_->CancelJob("0").status().code(), StatusCode::kNotFound);
  EXPECT_EQ(State("1"), "cancelled");
  EXPECT_EQ(State("unfinished"), "queued");
}

TEST_F(JobsTest, JobsExpireInTheOrderOfFinishingAfterARestartToo) {
  Restart(state_.Path());
  const auto pass_through = [&](const std::string& id) {
    Submit(id, 1);
    ASSERT_TRUE(coordinator_->CancelJob(id).ok());
  };
  Submit("slow", 1);
  pass_through("quick");
  pass_through("slow");
  Crash();
  for (size_t i = 1; i < Jobs::kFinishedJobsKept; ++i) pass_through(std::to_string(i));
  EXPECT_EQ(coordinator_->CancelJob("quick").status().code(), StatusCode::kNotFound);
  EXPECT_EQ(State("slow"), "cancelled");
}

TEST_F(JobsTest, AJobNamesTheReservedWorldThatHoldsItUp) {
  Restart(state_.Path());
  AddWorkers(3);
  Submit("running", 1);
  Submit("large", 3);
  Submit("small", 1);
  EXPECT_EQ(Job("large").waiting_for(), "other jobs to finish");

  v1::CreateWorldRequest request;
  request.set_name("demo");
  request.set_size(1);
  coordinator_->CreateWorld(request, [](const auto& world) { EXPECT_TRUE(world.ok()); });
  Advance(std::chrono::milliseconds(200));
  const std::string demo = "the workers of reserved world 'demo'";
  EXPECT_EQ(Job("large").waiting_for(), demo);
  EXPECT_EQ(Job("small").waiting_for(), "an earlier job, which waits for " + demo);
  Crash();
  for (FakeMember& worker : members_) worker.Connect();
  EXPECT_EQ(Job("large").waiting_for(), demo);

  ASSERT_TRUE(coordinator_->DestroyWorld("demo").ok());
  Regroup();
  EXPECT_EQ(Job("large").waiting_for(), "other jobs to finish");
}

TEST_F(JobsTest, ALongCurveIsThinnedEvenlyAndKeepsItsEnds) {
  constexpr int kRounds = 5000;
  StartJobOn(1);
  for (int round = 1; round <= kRounds; ++round) {
    v1::Request request = Trees(round - 1, 1, "tree");
    AddPoint("l2", round, -round,
             *request.mutable_checkpoint()->mutable_progress()->mutable_curves());
    members_[0].Ask(request);
  }
  const v1::Curve curve = coordinator_->GetHistory("job")->curves(0);
  EXPECT_LE(curve.rounds_size(), kMaxCurvePoints);
  EXPECT_EQ(curve.rounds(0), 1);
  EXPECT_EQ(*curve.rounds().rbegin(), kRounds);
  for (int i = 1; i < curve.rounds_size(); ++i) {
    EXPECT_EQ(curve.values(i), -curve.rounds(i));
    EXPECT_LE(curve.rounds(i) - curve.rounds(i - 1), kRounds / 80);
  }
  EXPECT_TRUE(Job().progress().curves().empty());
}

TEST_F(JobsTest, MetricsNameABoundedNumberOfJobs) {
  AddWorkers(150);
  for (int i = 0; i < 150; ++i) Submit(std::to_string(i), 1);
  v1::Request request = Trees(0, 1, "tree");
  request.mutable_checkpoint()->mutable_progress()->add_metrics()->set_name("a\"}\n\\");
  members_[0].Ask(request);
  const std::string metrics = FormatMetrics(coordinator_->GetOverview());
  EXPECT_THAT(metrics, HasSubstr(R"(muster_jobs{state="running"} 150)"));
  EXPECT_THAT(metrics, HasSubstr(R"(muster_job_round{id="99"})"));
  EXPECT_THAT(metrics, testing::Not(HasSubstr(R"(id="100")")));
  EXPECT_THAT(metrics, HasSubstr(R"({metric="a\"}\\x0a\\",id="0"})"));
}

TEST_F(JobsTest, ARestartInterruptsNoJob) {
  Restart(state_.Path());
  StartJobOn(1);
  Finish(members_[0]);
  ASSERT_TRUE(members_[0].Call(Ready()).ok());
  Submit("cut", 1);
  members_[0].Ask(Trees(0, 2, "ab"));
  ASSERT_TRUE(members_[0].Call(Chunk(0, "half")).ok());

  Crash();
  EXPECT_EQ(coordinator_->ReadModel("job", 0)->data(), "model");
  EXPECT_EQ(Job("cut").stored_rounds(), 2);
  members_[0].Connect();
  EXPECT_TRUE(members_[0].Call(Result(4)).ok());
  EXPECT_EQ(Job("cut").recoveries(), 0);
}

TEST_F(JobsTest, AWorkerThatDiedDuringARestartIsFoundBeforeItsLeaseEnds) {
  Restart(state_.Path());
  StartJobOn(3);
  Crash();
  members_[2].frozen = true;
  members_[0].Connect();
  members_[0].Ask(Failure(absl::UnavailableError("connection reset")));
  members_[1].Connect();
  Advance(Coordinator::kInquiryTime + std::chrono::milliseconds(100));
  EXPECT_THAT(Job().last_loss(), HasSubstr("rank 2"));
  EXPECT_FALSE(members_[1].closed);
}

TEST_F(JobsTest, RefusesDamagedState) {
  Restart(state_.Path());
  Submit("job", 1);
  Restart("");
  sqlite3* database = nullptr;
  sqlite3_open(state_.Path("state.db").c_str(), &database);
  sqlite3_exec(database, "UPDATE records SET value = replace(value, 'data', 'date')", nullptr,
               nullptr, nullptr);
  sqlite3_close(database);
  EXPECT_THAT(Coordinator::Open(state_.Path(), kLease, Now).status(),
              IsError(StatusCode::kDataLoss, "state.db is damaged"));
}

TEST_F(JobsTest, TwoCoordinatorsCannotShareAFolder) {
  // The second time, the first coordinator finds its tables and writes nothing.
  for (int i = 0; i < 2; ++i) {
    Restart(state_.Path());
    EXPECT_THAT(Coordinator::Open(state_.Path(), kLease, Now).status(),
                IsError(StatusCode::kFailedPrecondition, "in use by another coordinator"));
  }
}

TEST_F(JobsTest, RefusesAnotherFormat) {
  sqlite3* database = nullptr;
  sqlite3_open(state_.Path("state.db").c_str(), &database);
  sqlite3_exec(database, "PRAGMA user_version = 99", nullptr, nullptr, nullptr);
  sqlite3_close(database);
  EXPECT_THAT(Coordinator::Open(state_.Path(), kLease, Now).status(),
              IsError(StatusCode::kFailedPrecondition, "format 99"));
}

}  // namespace
}  // namespace muster::coordinator
