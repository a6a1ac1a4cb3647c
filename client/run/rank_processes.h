#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/status.h>

#include "client/run/output_relay.h"
#include "common/clock.h"
#include "common/file_descriptor.h"
#include "common/process.h"

namespace muster::run {

// One node's processes in one attempt, each under a keeper. Destroying this kills them, and all
// that they have started. Thread-safe.
class RankProcesses {
 public:
  struct Outcome {
    // The first, in words. Empty if all have succeeded.
    std::string failure;
    ProcessExit exit;
  };

  // `count` is how many will be started. With `prefix`, their lines of output get their ranks.
  RankProcesses(std::vector<std::string> command, int count, bool prefix)
      : command_(std::move(command)), prefix_(prefix), unfinished_(count) {}
  ~RankProcesses();

  // With no rank, it is a command WithPreloading, which waits for Release.
  absl::Status Start(std::optional<int> rank, Variables variables);
  // Lets the next of those go on.
  void Release(int rank, const Variables& variables);

  // Empty until one has failed or all have succeeded. What follows BeginStop does not count.
  std::optional<Outcome> outcome();
  std::optional<Outcome> AwaitOutcome(const std::stop_token& call_off);

  void Signal(int signal);
  // Sends the signal, and allows them `grace` to end. Only the first call counts.
  void BeginStop(int signal, Duration grace);
  // Follows BeginStop, and kills what outlasts the grace. An error if even that ends nothing.
  absl::Status FinishStop();
  void Kill();

 private:
  struct Rank {
    std::optional<int> number;
    pid_t keeper = 0;
    FileDescriptor socket;
    FileDescriptor gate;
    std::unique_ptr<OutputRelay> output;
    std::unique_ptr<OutputRelay> errors;
    std::jthread watcher;
  };

  void Watch(Rank& rank);
  void NoteExit(Rank& rank, pid_t pid, const ProcessExit& exit);

  const std::vector<std::string> command_;
  const bool prefix_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  int unfinished_;
  int keepers_ = 0;
  bool abandoned_ = false;  // The keepers that are left wait for processes that cannot be killed.
  std::optional<Outcome> outcome_;
  std::optional<Instant> kill_time_;
  std::list<Rank> ranks_;  // Last, so that the watchers are joined first.
};

}  // namespace muster::run
