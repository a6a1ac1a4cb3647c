// Child processes.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace muster {

struct ProcessExit {
  int code = 0;
  int signal = 0;  // Not zero if a signal ended the process.

  // Such as "was killed by signal 9".
  std::string Describe() const;
};

using Variables = std::map<std::string, std::string>;

struct SpawnOptions {
  // Laid over this process's own.
  Variables variables;
  // The child's descriptors, each with the one of this process that it is to be.
  std::map<int, int> descriptors;
  // Starts it in a session of its own, with all signals blocked. Otherwise none is blocked.
  bool sheltered = false;
};

// Starts the program at the path `command[0]`.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            const SpawnOptions& options = {});

// Waits for a child to end. Its id stays taken, and so safe to signal, until Reap.
ProcessExit AwaitExit(pid_t child);
void Reap(pid_t child);
// For what waitid says of a child that has ended.
ProcessExit ExitOf(const siginfo_t& info);

// Has this process killed when the thread that started it ends, or at once if `parent` is gone.
void DieWithParent(pid_t parent);

}  // namespace muster
