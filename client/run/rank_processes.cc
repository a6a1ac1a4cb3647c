#include "client/run/rank_processes.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "client/run/keeper.h"
#include "client/run/preload.h"
#include "common/printable.h"
#include "common/status.h"

namespace muster::run {
namespace {

// Freeing much memory takes seconds, and a process that is stuck in a driver never ends.
constexpr std::chrono::seconds kDyingTime(60);

// A rank that fails often closes its connections well before it exits, and its peers can be
// quicker. So one that only complains of a peer lets this much time pass before it is the cause.
constexpr std::chrono::seconds kCulpritTime(3);

bool BlamesPeer(const std::string& last_line) {
  // The words of the kernel and Gloo, of NCCL, and of Muster's library.
  constexpr const char* kComplaints[] = {" by peer", "remote process exited",
                                         "lost the connection to rank", ") was lost: "};
  return std::ranges::any_of(
      kComplaints, [&](const char* words) { return last_line.find(words) != last_line.npos; });
}

// Returns one end, and sets the other.
absl::StatusOr<FileDescriptor> MakeSocketPair(int type, FileDescriptor& other) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a socket");
  }
  other = FileDescriptor(ends[1]);
  return FileDescriptor(ends[0]);
}

std::string NameOf(std::optional<int> rank) {
  return rank ? absl::StrFormat("rank %d", *rank) : "preloading";
}

std::string PrefixOf(std::optional<int> rank) { return absl::StrFormat("[%s] ", NameOf(rank)); }

// False at the end of the stream.
template <typename Packet>
bool Receive(const FileDescriptor& socket, Packet& packet) {
  ssize_t size = 0;
  // A keeper that ends with a signal unread causes a reset, which comes before its last packets.
  do {
    size = recv(socket.get(), &packet, sizeof(packet), 0);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  return size == sizeof(packet);
}

}  // namespace

RankProcesses::~RankProcesses() { Kill(); }

absl::Status RankProcesses::Start(std::optional<int> rank, Variables variables) {
  Rank started;
  started.number = rank;
  MUSTER_ASSIGN_OR_RETURN(const auto keepers_end, MakeSocketPair(SOCK_SEQPACKET, started.socket));
  SpawnOptions options = {.variables = std::move(variables),
                          .descriptors = {{kKeeperSocket, keepers_end.get()}},
                          .sheltered = true};
  FileDescriptor gate;
  if (!rank) {
    MUSTER_ASSIGN_OR_RETURN(gate, MakeSocketPair(SOCK_STREAM, started.gate));
    options.descriptors[kGate] = gate.get();
  }
  FileDescriptor output;
  FileDescriptor errors;
  if (prefix_) {
    const std::string prefix = PrefixOf(rank);
    MUSTER_ASSIGN_OR_RETURN(started.output, OutputRelay::Start(STDOUT_FILENO, prefix, output));
    MUSTER_ASSIGN_OR_RETURN(started.errors, OutputRelay::Start(STDERR_FILENO, prefix, errors));
    options.descriptors.insert({{STDOUT_FILENO, output.get()}, {STDERR_FILENO, errors.get()}});
  }
  // This path works even after an upgrade has replaced the file.
  std::vector<std::string> words = {"/proc/self/exe", kKeeperCommand};
  words.insert(words.end(), command_.begin(), command_.end());
  MUSTER_ASSIGN_OR_RETURN(started.keeper, Spawn(words, options));

  const std::lock_guard lock(mutex_);
  ++keepers_;
  Rank& entry = ranks_.emplace_back(std::move(started));
  entry.watcher = std::jthread([this, &entry] { Watch(entry); });
  return absl::OkStatus();
}

void RankProcesses::Release(int rank, const Variables& variables) {
  const std::lock_guard lock(mutex_);
  Rank& held = *std::ranges::find_if(ranks_, [](const Rank& other) { return !other.number; });
  held.number = rank;
  if (prefix_) {
    held.output->SetPrefix(PrefixOf(rank));
    held.errors->SetPrefix(PrefixOf(rank));
  }
  // It fits the socket's buffer. If the process has died, its watcher says so.
  const std::string message = GateMessage(variables);
  send(held.gate.get(), message.data(), message.size(), MSG_NOSIGNAL);
  shutdown(held.gate.get(), SHUT_WR);
}

void RankProcesses::Watch(Rank& rank) {
  pid_t pid = 0;
  ProcessExit exit;
  if (!Receive(rank.socket, pid) || !Receive(rank.socket, exit)) {
    // The keeper is gone, and the command has died with it.
    if (pid != 0) killpg(pid, SIGKILL);
    exit = {.signal = SIGKILL};
  }
  NoteExit(rank, pid, exit);

  char nothing = 0;
  Receive(rank.socket, nothing);
  const std::lock_guard lock(mutex_);
  if (!abandoned_) Reap(rank.keeper);
  --keepers_;
  changed_.notify_all();
}

void RankProcesses::NoteExit(Rank& rank, pid_t pid, const ProcessExit& exit) {
  const bool failed = exit.code != 0 || exit.signal != 0;
  const std::string last_line = failed && rank.errors ? rank.errors->LastLine() : "";
  const auto settled = [this] { return outcome_ || kill_time_; };
  std::unique_lock lock(mutex_);
  if (BlamesPeer(last_line)) changed_.wait_for(lock, kCulpritTime, settled);
  if (settled()) return;
  if (failed) {
    std::string failure =
        absl::StrFormat("%s (pid %d) %s", NameOf(rank.number), pid, exit.Describe());
    if (!last_line.empty()) failure += ", having written: " + Printable(last_line);
    outcome_ = {.failure = std::move(failure), .exit = exit};
  } else if (--unfinished_ == 0) {
    outcome_.emplace();
  }
  changed_.notify_all();
}

std::optional<RankProcesses::Outcome> RankProcesses::outcome() {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

std::optional<RankProcesses::Outcome> RankProcesses::AwaitOutcome(const std::stop_token& call_off) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, call_off, [this] { return outcome_.has_value(); });
  return outcome_;
}

void RankProcesses::Signal(int signal) {
  const std::lock_guard lock(mutex_);
  for (const Rank& rank : ranks_) {
    send(rank.socket.get(), &signal, sizeof(signal), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

void RankProcesses::BeginStop(int signal, Duration grace) {
  std::unique_lock lock(mutex_);
  if (kill_time_) return;
  kill_time_ = Now() + grace;
  changed_.notify_all();
  lock.unlock();
  Signal(signal);
}

absl::Status RankProcesses::FinishStop() {
  const auto all_gone = [this] { return keepers_ == 0; };
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, *kill_time_, all_gone);
  lock.unlock();
  Kill();
  lock.lock();
  if (changed_.wait_for(lock, kDyingTime, all_gone)) return absl::OkStatus();
  abandoned_ = true;
  for (const Rank& rank : ranks_) shutdown(rank.socket.get(), SHUT_RD);
  return Error(absl::StatusCode::kInternal, "%d of the ranks have processes that outlast SIGKILL",
               keepers_);
}

void RankProcesses::Kill() {
  const std::lock_guard lock(mutex_);
  for (const Rank& rank : ranks_) shutdown(rank.socket.get(), SHUT_WR);
}

}  // namespace muster::run
