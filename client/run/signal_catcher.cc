#include "client/run/signal_catcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace muster::run {
namespace {

// A pipe of signal numbers, where 0 is the end. Never closed, since a signal can come at any time.
int caught[2];

void Note(int signal) {
  const int saved = errno;
  const char number = static_cast<char>(signal);
  [[maybe_unused]] const ssize_t written = write(caught[1], &number, 1);
  errno = saved;
}

}  // namespace

absl::StatusOr<std::jthread> CatchSignals(std::function<void(int signal)> on_signal) {
  if (pipe2(caught, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2}) std::signal(signal, Note);
  // As under nohup.
  if (std::signal(SIGHUP, Note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  // If it were ignored, as a parent may have left it, the keepers would hear of no exit.
  std::signal(SIGCHLD, SIG_DFL);
  return std::jthread([on_signal = std::move(on_signal)](const std::stop_token& call_off) {
    const std::stop_callback wake(call_off, [] { Note(0); });
    for (char number = 0; read(caught[0], &number, 1) == 1 && number != 0;) on_signal(number);
  });
}

}  // namespace muster::run
