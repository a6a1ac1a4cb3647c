// Child processes.
#pragma once

#include <sys/types.h>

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

// Starts the program at the path `command[0]`, with no signal blocked.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command);

// Waits for a child to end. Its id stays taken, and so safe to signal, until Reap.
ProcessExit AwaitExit(pid_t child);
void Reap(pid_t child);

// Has this process killed when the thread that started it ends, or at once if `parent` is gone.
void DieWithParent(pid_t parent);

}  // namespace muster
