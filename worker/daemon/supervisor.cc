#include "worker/daemon/supervisor.h"

#include <csignal>
#include <utility>

#include "common/log.h"
#include "common/process.h"
#include "common/status.h"

namespace muster {
namespace {

// A slot starts a process no more often than this, so that a crash at start-up does not spin.
constexpr Duration kRestartInterval = std::chrono::seconds(1);

}  // namespace

Supervisor::Supervisor(Options options) : options_(std::move(options)) {
  threads_.reserve(options_.slots);
  for (int slot = 0; slot < options_.slots; ++slot) {
    threads_.emplace_back([this, slot] { KeepSlotFilled(slot); });
  }
}

Supervisor::~Supervisor() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  for (const int signal : {SIGTERM, SIGCONT}) {
    for (const pid_t child : children_) kill(child, signal);
  }
  changed_.wait_for(lock, options_.drain_time, [this] { return children_.empty(); });
  for (const pid_t child : children_) kill(child, SIGKILL);
}

void Supervisor::KeepSlotFilled(int slot) {
  while (true) {
    const Instant next_start = Now() + kRestartInterval;
    if (const absl::Status status = RunProcess(slot); !status.ok()) {
      return options_.on_give_up(status);
    }
    std::unique_lock lock(mutex_);
    if (changed_.wait_until(lock, next_start, [this] { return stopping_; })) return;
  }
}

absl::Status Supervisor::RunProcess(int slot) {
  const Incarnation incarnation = RandomId();
  MUSTER_ASSIGN_OR_RETURN(const pid_t child, Spawn(options_.command(slot, incarnation)));
  std::unique_lock lock(mutex_);
  children_.insert(child);
  if (stopping_) kill(child, SIGKILL);
  lock.unlock();

  const ProcessExit exit = AwaitExit(child);
  lock.lock();
  children_.erase(child);
  changed_.notify_all();
  const bool stopped = stopping_;
  lock.unlock();
  Reap(child);

  options_.on_exit(incarnation, stopped ? "it was shut down" : "its process " + exit.Describe());
  if (stopped) return absl::OkStatus();
  const std::string news = absl::StrFormat("the worker with pid %d %s", child, exit.Describe());
  if (exit.code == kExitCannotWork) return absl::InternalError(news);
  Log("%s; starting another", news);
  return absl::OkStatus();
}

}  // namespace muster
