#include "client/run/output_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <utility>

#include <absl/strings/ascii.h>

namespace muster::run {
namespace {

constexpr size_t kMaxQuotedBytes = 300;
// How long LastLine waits for the pipe to be read, which a blocked output can prevent.
constexpr std::chrono::milliseconds kCatchUpTime(50);

// An output that takes nothing for this long is not being read.
constexpr int kStallMilliseconds = 250;

std::atomic<Instant> end_of_waiting = Instant::max();

// False if the time to wait has ended first.
bool AwaitRoom(int output) {
  pollfd wait = {.fd = output, .events = POLLOUT};
  while (poll(&wait, 1, kStallMilliseconds) <= 0) {
    if (Now() >= end_of_waiting.load()) return false;
  }
  return true;
}

bool AreOneFile(int one, int other) {
  struct stat first = {};
  struct stat second = {};
  fstat(one, &first);
  fstat(other, &second);
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// The two outputs share a turn only if their lines could mix, or one that stalls would stall both.
std::mutex& TurnToWrite(int output) {
  static const bool shared = AreOneFile(STDOUT_FILENO, STDERR_FILENO);
  static std::mutex turns[2];
  return turns[!shared && output == STDERR_FILENO ? 1 : 0];
}

// False once nobody reads the output.
bool WriteWhole(int output, std::string_view text) {
  if (text.empty()) return true;
  const std::lock_guard lock(TurnToWrite(output));
  while (!text.empty()) {
    if (!AwaitRoom(output)) return false;
    // A larger write could block although the output is ready.
    const ssize_t written = write(output, text.data(), std::min<size_t>(text.size(), PIPE_BUF));
    if (written < 0 && errno != EINTR && errno != EAGAIN) return errno != EPIPE;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

int UnreadBytes(const FileDescriptor& pipe) {
  int bytes = 0;
  ioctl(pipe.get(), FIONREAD, &bytes);
  return bytes;
}

void QuoteUnlessBlank(const std::string& line, std::string& quote) {
  const absl::string_view text = absl::StripAsciiWhitespace(line).substr(0, kMaxQuotedBytes);
  if (!text.empty()) quote.assign(text.data(), text.size());
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutputRelay>> OutputRelay::Start(int output, std::string prefix,
                                                                FileDescriptor& inlet) {
  FileDescriptor stop(eventfd(0, EFD_CLOEXEC));
  int ends[2];
  if (!stop.valid() || pipe2(ends, O_CLOEXEC) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a pipe");
  }
  inlet = FileDescriptor(ends[1]);
  return std::unique_ptr<OutputRelay>(
      new OutputRelay(output, std::move(prefix), FileDescriptor(ends[0]), std::move(stop)));
}

OutputRelay::OutputRelay(int output, std::string prefix, FileDescriptor pipe, FileDescriptor stop)
    : output_(output),
      stop_(std::move(stop)),
      prefix_(std::move(prefix)),
      pipe_(std::move(pipe)),
      thread_([this] { Copy(); }) {}

OutputRelay::~OutputRelay() { eventfd_write(stop_.get(), 1); }

void OutputRelay::StopWaitingAt(Instant time) { end_of_waiting = time; }

void OutputRelay::DropUnlessRead(int output) {
  if (AwaitRoom(output)) return;
  const FileDescriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  dup2(nowhere.get(), output);
}

void OutputRelay::SetPrefix(std::string prefix) {
  const std::lock_guard lock(mutex_);
  prefix_ = std::move(prefix);
}

std::string OutputRelay::LastLine() {
  std::unique_lock lock(mutex_);
  for (const Instant end = Now() + kCatchUpTime; UnreadBytes(pipe_) > 0 && Now() < end;) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
  }
  std::string quote = last_line_;
  QuoteUnlessBlank(line_, quote);
  return quote;
}

void OutputRelay::Copy() {
  // One read empties the pipe, even one that its writer has enlarged.
  const auto buffer = std::make_unique_for_overwrite<char[]>(kMaxLineBytes);
  pollfd waits[] = {{.fd = pipe_.get(), .events = POLLIN}, {.fd = stop_.get(), .events = POLLIN}};
  const auto& [pipe, stop] = waits;
  for (bool more = true; more;) {
    TEMP_FAILURE_RETRY(poll(waits, std::size(waits), -1));
    std::unique_lock lock(mutex_);
    const ssize_t size = pipe.revents != 0 ? read(pipe.fd, buffer.get(), kMaxLineBytes) : 0;
    std::string lines = TakeLines({buffer.get(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
    more = size > 0 && stop.revents == 0;
    if (!more && !line_.empty()) lines += EndLine('\n');
    lock.unlock();
    more &= WriteWhole(output_, lines);
  }
  // So a writer learns that the output is closed, as it would with no relay.
  const std::lock_guard lock(mutex_);
  pipe_ = FileDescriptor();
}

std::string OutputRelay::TakeLines(std::string_view bytes) {
  std::string lines;
  for (const char byte : bytes) {
    const bool ends_line = byte == '\n' || byte == '\r';
    if (!ends_line) {
      if (line_.size() == kMaxLineBytes) lines += EndLine('\n');
      line_ += byte;
    } else if (line_.empty() && (after_return_ || byte == '\r')) {
      lines += byte;
    } else {
      lines += EndLine(byte);
    }
    after_return_ = byte == '\r';
  }
  return lines;
}

std::string OutputRelay::EndLine(char ending) {
  QuoteUnlessBlank(line_, last_line_);
  return prefix_ + std::exchange(line_, {}) + ending;
}

}  // namespace muster::run
