// The coordinator's core on a fake clock, with members that a test drives by hand.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "coordinator/coordinator.h"
#include "proto/errors.h"

namespace muster::coordinator {

MATCHER_P2(IsError, code, text, "") {
  return arg.code() == code && std::string(arg.message()).find(text) != std::string::npos;
}

// Records what the coordinator tells it.
class FakeMember : public MemberLink {
 public:
  FakeMember(const std::unique_ptr<Coordinator>& coordinator, v1::Registration registration)
      : registration(std::move(registration)), coordinator_(coordinator) {}

  void Connect() {
    v1::Request request;
    *request.mutable_registration() = registration;
    coordinator_->Receive(*this, request);
    registration.set_resume(true);
    Settle();
  }
  void Disconnect() { coordinator_->Detach(*this); }
  void Heartbeat() { coordinator_->Receive(*this, v1::Request()); }

  // Sends a request in the member's latest epoch, unless it names another. Returns its id.
  uint64_t Ask(v1::Request request) {
    request.set_id(++last_id_);
    if (request.epoch() == 0 && start) request.set_epoch(start->epoch());
    coordinator_->Receive(*this, request);
    Settle();
    return last_id_;
  }
  // Waits for the disk, if `durable`.
  void Settle() const {
    if (durable) coordinator_->GetStatus();
  }
  // For requests that are answered at once.
  absl::Status Call(const v1::Request& request) { return Outcome(Ask(request)); }
  absl::Status Outcome(uint64_t id) const { return FromProto(replies.at(id).error()); }

  void Send(v1::Event event) override {
    bytes_received += event.ByteSizeLong();
    if (event.has_reply()) replies[event.reply().id()] = event.reply();
    if (event.has_task()) tasks.push_back(event.task());
    if (event.has_epoch_end()) end = FromProto(event.epoch_end().cause());
    if (event.has_epoch_start()) {
      start = event.epoch_start();
      end.reset();
    }
  }
  void Close(const absl::Status& status) override { closed = status; }

  v1::Registration registration;
  bool durable = false;
  bool frozen = false;
  std::optional<v1::EpochStart> start;
  std::optional<absl::Status> end;
  std::optional<absl::Status> closed;
  std::map<uint64_t, v1::Reply> replies;
  std::vector<v1::Task> tasks;
  size_t bytes_received = 0;

 private:
  const std::unique_ptr<Coordinator>& coordinator_;
  uint64_t last_id_ = 0;
};

class FakeCluster : public testing::Test {
 protected:
  static constexpr std::chrono::seconds kLease{10};

  FakeCluster() { Restart(""); }

  void Restart(const std::string& state_folder) {
    members_.clear();
    state_folder_ = state_folder;
    Crash();
  }

  // The members live on, and have yet to reconnect.
  void Crash() {
    coordinator_.reset();
    coordinator_ = Coordinator::Open(state_folder_, kLease, [this] { return now_; }).value();
  }

  // Not yet connected. Pids count from 100, in the order of the calls.
  FakeMember& NewMember(const std::string& host, v1::DeviceKind device = v1::DEVICE_KIND_CPU) {
    v1::Registration registration;
    registration.set_incarnation(members_.size() + 1);
    registration.mutable_process()->set_host(host);
    registration.mutable_process()->set_pid(100 + static_cast<int>(members_.size()));
    registration.mutable_process()->set_device(device);
    FakeMember& member = members_.emplace_back(coordinator_, registration);
    member.durable = !state_folder_.empty();
    return member;
  }

  // Lets time pass, with a heartbeat at each tick from the members that are not frozen.
  void Advance(Duration time) {
    for (const Instant end = now_ + time; now_ < end;) {
      now_ += coordinator_->tick_interval();
      for (FakeMember& member : members_) {
        if (!member.frozen && !member.closed) member.Heartbeat();
      }
      coordinator_->Tick();
    }
    coordinator_->GetStatus();
  }

  Instant now_;
  std::string state_folder_;
  std::unique_ptr<Coordinator> coordinator_;
  std::deque<FakeMember> members_;
};

}  // namespace muster::coordinator
