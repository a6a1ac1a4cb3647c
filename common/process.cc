#include "common/process.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include <absl/strings/str_format.h>

namespace muster {
namespace {

// Ends with a null pointer.
std::vector<char*> PointersTo(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(const Variables& variables) {
  std::vector<std::string> entries;
  for (char** own = environ; *own != nullptr; ++own) {
    std::string entry = *own;
    if (!variables.contains(entry.substr(0, entry.find('=')))) entries.push_back(std::move(entry));
  }
  for (const auto& [name, value] : variables) {
    entries.push_back(absl::StrFormat("%s=%s", name, value));
  }
  return entries;
}

}  // namespace

std::string ProcessExit::Describe() const {
  if (signal != 0) return absl::StrFormat("was killed by signal %d", signal);
  return absl::StrFormat("exited with status %d", code);
}

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command, const SpawnOptions& options) {
  sigset_t blocked;
  options.sheltered ? sigfillset(&blocked) : sigemptyset(&blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | (options.sheltered ? POSIX_SPAWN_SETSID : 0));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [to, from] : options.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, from, to);
  }

  pid_t child = 0;
  const int error =
      posix_spawn(&child, command[0].c_str(), &actions, &attributes, PointersTo(command).data(),
                  PointersTo(EnvironmentWith(options.variables)).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start " + command[0]);
  return child;
}

ProcessExit AwaitExit(pid_t child) {
  siginfo_t info = {};
  TEMP_FAILURE_RETRY(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
  return ExitOf(info);
}

ProcessExit ExitOf(const siginfo_t& info) {
  if (info.si_code == CLD_EXITED) return {.code = info.si_status};
  return {.signal = info.si_status};
}

void Reap(pid_t child) { waitpid(child, nullptr, 0); }

void DieWithParent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) raise(SIGKILL);
}

}  // namespace muster
