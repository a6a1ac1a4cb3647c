#include "client/run/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>
#include <string>

#include "common/file_descriptor.h"
#include "common/printable.h"
#include "common/process.h"

namespace muster::run {
namespace {

// As in a shell.
constexpr int kExitCannotStart = 127;

int CannotStart(const char* program) {
  const char* cause = std::strerror(errno);
  std::cerr << "cannot start " + Printable(program) + ": " + cause + "\n";
  return kExitCannotStart;
}

[[noreturn]] void BecomeCommand(char** command, pid_t keeper) {
  DieWithParent(keeper);
  setpgid(0, 0);
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(command[0], command);
  _exit(CannotStart(command[0]));
}

// A child that has not been reaped keeps its group's id taken, and so safe to signal.
void SignalGroupsOfChildren(int signal) {
  std::set<pid_t> groups;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    // "PID (NAME) STATE PARENT GROUP ...", where the name may hold anything.
    std::string text;
    std::getline(std::ifstream(process.path() / "stat"), text, '\0');
    std::istringstream fields(text.substr(text.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    if (fields >> state >> parent >> group && parent == getpid()) groups.insert(group);
  }
  for (const pid_t group : groups) killpg(group, signal);
}

template <typename Packet>
void Tell(const Packet& packet) {
  send(kKeeperSocket, &packet, sizeof(packet), MSG_NOSIGNAL);
}

// Reports and zeroes `command` when that has ended. Returns whether any child is left.
bool ReapChildren(pid_t& command) {
  for (siginfo_t info = {}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG) == 0; info = {}) {
    if (info.si_pid == 0) return true;
    if (info.si_pid != command) continue;
    Tell(ExitOf(info));
    command = 0;
  }
  return false;
}

}  // namespace

int Keep(char** command) {
  // Under another name, it is spared when someone kills all processes called muster.
  prctl(PR_SET_NAME, "rank-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  const FileDescriptor deaths(signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!deaths.valid() || fcntl(kKeeperSocket, F_SETFD, FD_CLOEXEC) != 0) {
    return CannotStart(command[0]);
  }
  const pid_t keeper = getpid();
  pid_t child = fork();
  if (child < 0) return CannotStart(command[0]);
  if (child == 0) BecomeCommand(command, keeper);
  setpgid(child, child);  // Whichever of the two runs first.
  Tell(child);

  pollfd waits[] = {{.fd = deaths.get(), .events = POLLIN},
                    {.fd = kKeeperSocket, .events = POLLIN}};
  auto& [death, launcher] = waits;
  while (ReapChildren(child)) {
    // Each round of deaths makes children of the next generation.
    if (launcher.fd < 0) SignalGroupsOfChildren(SIGKILL);
    poll(waits, std::size(waits), -1);
    signalfd_siginfo ignored;
    while (read(death.fd, &ignored, sizeof(ignored)) > 0) continue;
    if (launcher.revents == 0) continue;
    if (int signal = 0; recv(launcher.fd, &signal, sizeof(signal), 0) <= 0) {
      launcher.fd = -1;
    } else if (!IsNotice(signal)) {
      SignalGroupsOfChildren(signal);
    } else if (child != 0) {
      kill(child, signal);
    }
  }
  return 0;
}

}  // namespace muster::run
