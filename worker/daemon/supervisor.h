#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/status.h>

#include "common/clock.h"
#include "common/ids.h"

namespace muster {

// A worker's exit status when a new process would fail in the same way.
inline constexpr int kExitCannotWork = 1;
// A worker's exit status when it wants a new process in its place.
inline constexpr int kExitReplaceMe = 3;

// Keeps a worker process running in each of some slots. Destroying it ends them.
class Supervisor {
 public:
  // The functions are called from the supervisor's threads.
  struct Options {
    int slots = 1;
    // The command that starts a slot's next process, which must call DieWithParent.
    std::function<std::vector<std::string>(int slot, Incarnation incarnation)> command;
    // Called whenever a process has ended.
    std::function<void(Incarnation incarnation, const std::string& cause)> on_exit;
    // Called when a slot stays empty: its process cannot work.
    std::function<void(const absl::Status& error)> on_give_up;
    // How long processes have to end after SIGTERM, before they are killed.
    Duration drain_time = std::chrono::seconds(5);
  };

  explicit Supervisor(Options options);
  ~Supervisor();

 private:
  void KeepSlotFilled(int slot);
  // Runs one process to its end. An error gives the slot up.
  absl::Status RunProcess(int slot);

  const Options options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::set<pid_t> children_;
  // One per slot. A child dies with the thread that started it.
  std::vector<std::jthread> threads_;
};

}  // namespace muster
