// simulate_members ADDRESS COUNT cold|connected GROUPS
//
// Members on the real protocol, each with a gRPC connection of its own, all on one thread. Each
// gets its rank and then a 128-byte id from its group's rank 0: in the world's group if GROUPS is
// "world", and else along each axis of that mesh, one after another as the library does it.
//
// Cold members connect and join a world. Connected ones are idle workers that a client reserves.
// It prints the seconds until the last member has its last id, and then sends heartbeats until its
// input ends.
#include <atomic>
#include <cstdlib>
#include <deque>
#include <functional>
#include <iostream>
#include <list>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <grpcpp/grpcpp.h>

#include "common/clock.h"
#include "common/device_matrix.h"
#include "proto/convert.h"
#include "proto/coordinator.grpc.pb.h"
#include "proto/rpc.h"

namespace muster {
namespace {

constexpr int kMembersPerHost = 8;

void Require(bool condition, const std::string& what) {
  if (condition) return;
  std::cerr << "simulate_members: " << what << '\n';
  std::_Exit(1);
}

// What all members share.
struct Simulation {
  Address coordinator;
  int size;
  bool cold;
  std::optional<DeviceMatrix> mesh;
  grpc::CompletionQueue queue;
  Duration heartbeat_interval = std::chrono::seconds(1);
  int welcomed = 0;
  int finished = 0;
};

class Member {
 public:
  // A completion queue's tag.
  struct Step {
    Member* member;
    void (Member::*run)();
  };

  Member(Simulation& simulation, int index)
      : simulation_(simulation), stub_(OpenChannel(simulation.coordinator)) {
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
    stream_ = stub_.AsyncAttend(&context_, &simulation.queue, nullptr);
    stream_->Write(outbox_.front(), &written_);
    stream_->Read(&event_, &read_);
  }

  void Heartbeat() {
    if (Now() - last_sent_ >= simulation_.heartbeat_interval / 2 && outbox_.empty()) Send({});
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
      simulation_.heartbeat_interval =
          std::chrono::milliseconds(event_.welcome().heartbeat_interval_ms());
      ++simulation_.welcomed;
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
    ++simulation_.finished;
  }

  std::string Id() const { return group_ + std::string(128 - group_.size(), '#'); }

  v1::Request NewRequest() {
    v1::Request request;
    request.set_id(++last_id_);
    request.set_epoch(start_.epoch());
    return request;
  }

  Simulation& simulation_;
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

// Runs the members, and spreads their heartbeats over the interval as separate processes would.
class Driver {
 public:
  explicit Driver(Simulation& simulation) : simulation_(simulation) {}

  void AddMembers() {
    for (int i = 0; i < simulation_.size; ++i) {
      members_.emplace_back(simulation_, i);
      // Separate processes would not all knock at once either, and the listen queue is finite.
      RunUntil([&] { return i - simulation_.welcomed < 256; });
    }
  }

  void RunUntil(const std::function<bool()>& done) {
    while (!done()) {
      for (; next_beat_ <= Now(); next_beat_ += simulation_.heartbeat_interval / simulation_.size) {
        if (beats_ % simulation_.size < std::ssize(members_)) {
          members_[beats_ % simulation_.size].Heartbeat();
        }
        ++beats_;
      }
      void* tag = nullptr;
      bool ok = false;
      const auto deadline = std::chrono::system_clock::now() + (next_beat_ - Now());
      if (simulation_.queue.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) {
        continue;
      }
      Require(ok, "a stream ended");
      const auto [member, run] = *static_cast<Member::Step*>(tag);
      (member->*run)();
    }
  }

 private:
  Simulation& simulation_;
  std::deque<Member> members_;
  Instant next_beat_ = Now();
  int64_t beats_ = 0;
};

void Reserve(const std::shared_ptr<grpc::Channel>& channel, int size) {
  v1::CreateWorldRequest request;
  request.set_name("bench");
  request.set_size(size);
  grpc::ClientContext context;
  v1::ClusterStatus::World world;
  const grpc::Status status = v1::Coordinator::Stub(channel).CreateWorld(&context, request, &world);
  Require(status.ok(), status.error_message());
}

[[noreturn]] void Run(Simulation& simulation) {
  Driver driver(simulation);
  Instant start = Now();
  driver.AddMembers();
  std::jthread client;
  if (!simulation.cold) {
    driver.RunUntil([&] { return simulation.welcomed == simulation.size; });
    start = Now();
    client = std::jthread(Reserve, OpenChannel(simulation.coordinator), simulation.size);
  }
  driver.RunUntil([&] { return simulation.finished == simulation.size; });
  std::cout << ToSeconds(Now() - start) << '\n' << std::flush;

  std::atomic<bool> input_ended = false;
  const std::jthread reader([&] { input_ended = std::cin.get() == EOF; });
  driver.RunUntil([&] { return input_ended.load(); });
  std::_Exit(0);
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  using namespace muster;
  Require(argc == 5, "usage: simulate_members ADDRESS COUNT cold|connected world|SHAPE");
  TurnOffDeadlockDetection();
  Simulation simulation = {.coordinator = ParseAddress(argv[1]).value(),
                           .size = std::atoi(argv[2]),
                           .cold = std::string(argv[3]) == "cold"};
  if (std::string(argv[4]) != kWorldGroup) {
    simulation.mesh =
        DeviceMatrix::ForWorld(ParseMeshShape(argv[4]).value(), simulation.size).value();
  }
  Run(simulation);
}
