// simulate_members ADDRESS COUNT cold|connected GROUPS
//
// Members on the real protocol, each with a gRPC connection of its own, 1,024 to a process. Each
// gets its rank and then a 128-byte id from its group's rank 0: in the world's group if GROUPS is
// "world", and else along each axis of that mesh, one after another as the library does it.
//
// Cold members connect and join a world. Connected ones are idle workers that a client reserves.
// It prints the seconds until the last member has its last id, and then sends heartbeats until its
// input ends.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <list>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <grpcpp/grpcpp.h>

#include "common/clock.h"
#include "common/device_matrix.h"
#include "common/process.h"
#include "common/secrets.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/groups.h"
#include "proto/rpc.h"

namespace muster {
namespace {

constexpr int kMembersPerHost = 8;
constexpr int kMembersPerProcess = 1024;
// Keeps the processes together within the coordinator's listen queue.
constexpr int kMaxConnecting = 128;

void Require(bool condition, const std::string& what) {
  if (condition) return;
  std::cerr << "simulate_members: " << what << '\n';
  std::_Exit(1);
}

// In memory that all processes share.
struct Tally {
  std::atomic<int> welcomed = 0;
  std::atomic<int> finished = 0;
  std::atomic<Instant> end;  // When the last one finished.
};

struct Simulation {
  Address coordinator;
  // Named, as on other hosts. Unnamed, each member would look through all of this host's sockets.
  Credentials credentials = {.token_file = OwnTokenPath()};
  int size;
  bool cold;
  std::optional<DeviceMatrix> mesh;
  Tally& tally;
};

// What the members of one process share.
struct Process {
  grpc::CompletionQueue queue;
  Duration heartbeat_interval = std::chrono::seconds(1);
  int welcomed = 0;
};

class Member {
 public:
  // A completion queue's tag.
  struct Step {
    Member* member;
    void (Member::*run)();
  };

  Member(const Simulation& simulation, Process& process, int index)
      : simulation_(simulation),
        process_(process),
        stub_(OpenChannel(simulation.coordinator, simulation.credentials)) {
    v1::Registration& registration = *outbox_.emplace_back().mutable_registration();
    registration.set_incarnation(index + 1);
    registration.mutable_process()->set_host("node" + std::to_string(index / kMembersPerHost));
    registration.mutable_process()->set_device(v1::DEVICE_KIND_CUDA);
    registration.mutable_process()->set_device_index(index % kMembersPerHost);
    if (simulation.cold) {
      registration.mutable_join()->set_world("bench");
      registration.mutable_join()->set_size(simulation.size);
    } else {
      registration.mutable_worker();
    }
    PrepareMemberStream(context_);
    stream_ = stub_.AsyncAttend(&context_, &process.queue, nullptr);
    stream_->Write(outbox_.front(), &written_);
    stream_->Read(&event_, &read_);
  }

  void Heartbeat() {
    if (Now() - last_sent_ >= process_.heartbeat_interval / 2 && outbox_.empty()) Send({});
  }

 private:
  void Send(v1::Request request) {
    last_sent_ = Now();
    outbox_.push_back(std::move(request));
    if (outbox_.size() == 1) stream_->Write(outbox_.front(), &written_);
  }

  void OnWritten() {
    outbox_.pop_front();
    if (!outbox_.empty()) stream_->Write(outbox_.front(), &written_);
  }

  void OnRead() {
    if (event_.has_welcome()) {
      process_.heartbeat_interval =
          std::chrono::milliseconds(event_.welcome().heartbeat_interval_ms());
      ++process_.welcomed;
      ++simulation_.tally.welcomed;
    } else if (event_.has_epoch_start()) {
      start_ = event_.epoch_start();
      BeginGroup();
    } else {
      Require(event_.has_reply() && !event_.reply().has_error(), event_.DebugString());
      event_.reply().values().empty() ? AskForId() : TakeId(event_.reply().values(0));
    }
    stream_->Read(&event_, &read_);
  }

  void BeginGroup() {
    if (!simulation_.mesh) return AskForId();
    const std::vector<int> ranks = simulation_.mesh->GroupAlong(start_.rank(), axis_).value();
    leader_ = ranks.front();
    group_ = std::to_string(axis_) + "." + std::to_string(leader_);
    v1::Request request = NewRequest();
    request.mutable_create_group()->set_name(group_);
    *request.mutable_create_group()->mutable_ranks() = CompressRanks(ranks);
    Send(std::move(request));
  }

  void AskForId() {
    v1::Request request = NewRequest();
    v1::Exchange& exchange = *request.mutable_exchange();
    exchange.set_group(group_);
    exchange.set_attempt(1);
    exchange.set_kind(v1::Exchange::KIND_BROADCAST);
    if (start_.rank() == leader_) exchange.set_value(Id());
    Send(std::move(request));
  }

  void TakeId(const std::string& id) {
    Require(id == Id(), "a member got another group's id");
    if (simulation_.mesh && ++axis_ < simulation_.mesh->axis_count()) return BeginGroup();
    if (++simulation_.tally.finished == simulation_.size) simulation_.tally.end = Now();
  }

  std::string Id() const { return group_ + std::string(128 - group_.size(), '#'); }

  v1::Request NewRequest() {
    v1::Request request;
    request.set_id(++last_id_);
    request.set_epoch(start_.epoch());
    return request;
  }

  const Simulation& simulation_;
  Process& process_;
  v1::Coordinator::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::Request, v1::Event>> stream_;
  Step written_ = {this, &Member::OnWritten};
  Step read_ = {this, &Member::OnRead};
  std::list<v1::Request> outbox_;  // The front one is being written.
  Instant last_sent_ = Now();
  v1::Event event_;
  v1::EpochStart start_;
  uint64_t last_id_ = 0;
  int axis_ = 0;
  std::string group_ = kWorldGroup;
  int leader_ = 0;
};

// Runs `count` members, and spreads their heartbeats over the interval as separate processes would.
[[noreturn]] void RunMembers(const Simulation& simulation, int first, int count) {
  Process process;
  std::deque<Member> members;
  Instant next_beat = Now();
  for (size_t turn = 0;;) {
    const int added = static_cast<int>(members.size());
    if (added < count && added - process.welcomed < kMaxConnecting) {
      members.emplace_back(simulation, process, first + added);
      continue;
    }
    for (; next_beat <= Now(); next_beat += process.heartbeat_interval / count) {
      if (turn < members.size()) members[turn].Heartbeat();
      turn = (turn + 1) % count;
    }
    void* tag = nullptr;
    bool ok = false;
    const auto deadline = std::chrono::system_clock::now() + (next_beat - Now());
    if (process.queue.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) continue;
    Require(ok, "a stream ended");
    const auto [member, run] = *static_cast<Member::Step*>(tag);
    (member->*run)();
  }
}

void Reserve(const std::shared_ptr<grpc::Channel>& channel, int size) {
  v1::CreateWorldRequest request;
  request.set_name("bench");
  request.set_size(size);
  grpc::ClientContext context;
  v1::ClusterStatus::World world;
  const grpc::Status status = v1::Coordinator::Stub(channel).CreateWorld(&context, request, &world);
  Require(status.ok(), status.error_message());
}

void Await(const auto& condition) {
  while (true) {
    Require(waitpid(-1, nullptr, WNOHANG) == 0, "a process has ended");
    if (condition()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void Run(const Simulation& simulation) {
  const pid_t parent = getpid();
  Instant start = Now();
  for (int first = 0; first < simulation.size; first += kMembersPerProcess) {
    if (fork() != 0) continue;
    DieWithParent(parent);
    TurnOffDeadlockDetection();
    RunMembers(simulation, first, std::min(kMembersPerProcess, simulation.size - first));
  }
  const Tally& tally = simulation.tally;
  if (!simulation.cold) {
    Await([&] { return tally.welcomed == simulation.size; });
    start = Now();
    Reserve(OpenChannel(simulation.coordinator, simulation.credentials), simulation.size);
  }
  Await([&] { return tally.end.load() > start; });
  std::cout << ToSeconds(tally.end.load() - start) << '\n' << std::flush;
  Await([] { return std::cin.get() == EOF; });
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  using namespace muster;
  Require(argc == 5, "usage: simulate_members ADDRESS COUNT cold|connected world|SHAPE");
  void* shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Simulation simulation = {.coordinator = ParseAddress(argv[1]).value(),
                           .size = std::atoi(argv[2]),
                           .cold = std::string(argv[3]) == "cold",
                           .tally = *new (shared) Tally};
  if (std::string(argv[4]) != kWorldGroup) {
    simulation.mesh =
        DeviceMatrix::ForWorld(ParseMeshShape(argv[4]).value(), simulation.size).value();
  }
  Run(simulation);
}
