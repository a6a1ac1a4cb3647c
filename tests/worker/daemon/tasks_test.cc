// Workers' tasks, through a real coordinator, and the naming of slow parts.
#include <cstring>
#include <functional>
#include <thread>

#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/cluster/cluster_client.h"
#include "coordinator/server.h"
#include "proto/collective.h"
#include "tests/support/nccl_double.h"
#include "tests/worker/tree/host_gpu.h"
#include "worker/comm/checked_communicator.h"
#include "worker/daemon/tasks/runner.h"
#include "worker/daemon/tasks/slow_parts.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A group of one that copies what it is given, except the last byte of 64-bit maxima.
class FaultyCommunicator final : public CheckedCommunicator {
 public:
  FaultyCommunicator() : CheckedCommunicator(0, 1, Memory::kHost) {}

  absl::Status Wait(Stream) override { return absl::OkStatus(); }
  void Abort(absl::Status) override {}

 private:
  absl::Status Run(const Call& call) override {
    const size_t bytes = (call.counts.empty() ? call.count : call.counts[0]) * SizeOf(call.type);
    if (bytes == 0) return absl::OkStatus();
    std::memmove(call.receive, call.send, bytes);
    if (call.type == DataType::kInt64 && call.op == ReduceOp::kMax) {
      static_cast<char*>(call.receive)[bytes - 1] = 1;
    }
    return absl::OkStatus();
  }
};

class TasksTest : public testing::Test {
 protected:
  // Workers that serve one world.
  void StartWorkers(int count, MemberOptions options, bool on_gpus) {
    options.coordinator = server_->address();
    options.timeout = absl::Seconds(60);
    for (int i = 0; i < count; ++i) {
      options.incarnation = RandomId();
      if (on_gpus) options.cuda_device = i;
      v1::Registration role;
      role.mutable_worker();
      workers_.emplace_back([session = std::shared_ptr(Session::Open(options, role)), on_gpus] {
        const std::shared_ptr<Gpu> gpu = on_gpus ? MakeHostGpu() : nullptr;
        const std::shared_ptr<Epoch> epoch = session->NextEpoch(absl::Seconds(60)).value();
        World world(session, epoch);
        const absl::Status status = RunTasks(*session, *epoch, world, gpu.get());
        EXPECT_TRUE(status.ok() || epoch->ended()) << status;
      });
    }
    while (client_.GetStatus()->workers_size() < std::ssize(workers_)) std::this_thread::yield();
  }

  v1::CheckReport Check(const std::string& mesh) const {
    v1::CheckRequest request;
    request.set_mesh(mesh);
    request.set_bytes(10'000);
    return client_.Check(request).value().report();
  }

  std::unique_ptr<coordinator::Server> server_ = coordinator::Server::Start({}).value();
  ClusterClient client_ = ClusterClient::Connect({server_->address().ToString()}).value();
  std::vector<std::jthread> workers_;
};

TEST_F(TasksTest, TheCheckPassesOnGpuWorkers) {
  const std::optional<CommunicatorOptions> stand_in = NcclDoubleOptions();
  if (!stand_in) GTEST_SKIP() << "built without NCCL";
  MemberOptions options = {.nccl_library = stand_in->nccl_library, .cuda_backend = "double"};
  const auto open = [&](Rendezvous& rendezvous, CommunicatorOptions given) {
    given.backend = "nccl";
    given.cuda_runtime = stand_in->cuda_runtime;
    return OpenCommunicator(rendezvous, given);
  };
  ASSERT_TRUE(options.backends.Register("double", Memory::kCuda, open).ok());
  StartWorkers(3, options, /*on_gpus=*/true);
  const v1::CheckReport report = Check("1x3");
  EXPECT_EQ(report.timings_size(), 16);
  for (const auto& finding : report.findings()) {
    EXPECT_NE(finding.kind(), finding.KIND_WRONG_RESULT) << finding.detail();
  }
}

TEST_F(TasksTest, TheCheckComparesLinksByWhatCarriesThemAndNotByHostNames) {
  StartWorkers(2, {.host = "a"}, /*on_gpus=*/false);
  StartWorkers(1, {.host = "b"}, /*on_gpus=*/false);
  const v1::CheckReport::Speeds links = Check("3").speeds(1);
  const auto usual = [&](int rank) { return links.bytes_per_second(rank) / links.shares(rank); };
  EXPECT_FLOAT_EQ(usual(1), usual(0));
  EXPECT_FLOAT_EQ(usual(2), usual(0));
}

TEST_F(TasksTest, TheCheckFindsOneWrongByte) {
  MemberOptions options = {.host_backend = "faulty"};
  const auto open = [](Rendezvous&, const CommunicatorOptions&) {
    return std::make_unique<FaultyCommunicator>();
  };
  ASSERT_TRUE(options.backends.Register("faulty", Memory::kHost, open).ok());
  StartWorkers(1, options, /*on_gpus=*/false);
  const v1::CheckReport report = Check("dp=1");
  ASSERT_EQ(report.findings_size(), 1);
  EXPECT_THAT(report.findings(0).detail(),
              HasSubstr("axis dp, all-reduce max of int64: element 36 is"));
}

// The findings for a ring of four in which `is_slow` parts have a tenth of the others' speed.
std::vector<std::string> Diagnose(const std::function<bool(const Part&)>& is_slow) {
  std::vector<Part> parts;
  for (int rank = 0; rank < 4; ++rank) {
    parts.push_back({Part::kMemory, rank, rank});
    parts.push_back({Part::kRemoteLink, rank, (rank + 1) % 4});
  }
  parts.push_back({Part::kLocalLink, 4, 5, 0, 1e12});
  for (Part& part : parts) part.speed += is_slow(part) ? 1e8 : 1e9;
  std::vector<std::string> names;
  for (const auto& finding : NameSlowParts(parts)) {
    names.push_back(Name(finding.kind()) + " " + absl::StrJoin(finding.ranks(), " "));
  }
  return names;
}

TEST(SlowPartsTest, TellsASlowRankFromASlowLink) {
  const auto touches_2 = [](const Part& part) { return part.first == 2 || part.second == 2; };
  EXPECT_THAT(Diagnose([](const Part&) { return false; }), ElementsAre());
  EXPECT_THAT(Diagnose(touches_2), ElementsAre("slow-rank 2"));
  EXPECT_THAT(
      Diagnose([&](const Part& part) { return touches_2(part) && part.kind != Part::kMemory; }),
      ElementsAre("slow-rank 2"));
  EXPECT_THAT(Diagnose([](const Part& part) { return part.first == 1 && part.second == 2; }),
              ElementsAre("slow-link 1 2"));
}

}  // namespace
}  // namespace muster
