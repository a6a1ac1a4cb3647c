#include "worker/comm/host/shared_memory_link.h"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <utility>

namespace muster {
namespace {

using Clock = std::chrono::steady_clock;

// Processors fetch cache lines in pairs.
constexpr size_t kLinePair = 128;
// A wait spins for about a microsecond, then offers its core to other ranks, then sleeps.
constexpr int kSpins = 64;
constexpr auto kYieldTime = std::chrono::milliseconds(1);

// The start of a cell. The payload follows, so that a short one arrives in the same cache line.
struct alignas(Link::kAlignment) CellHeader {
  std::atomic<uint32_t> sequence;
  uint32_t payload_bytes;
  Signature signature;

  std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }
};

// The memory has two halves, each this and then a cell. The header belongs to one end. The cells
// change hands at every message: an end writes to the one that it has just read, which is in its
// cache.
struct alignas(kLinePair) HalfHeader {
  std::atomic<bool> asleep;

  CellHeader& cell() { return *reinterpret_cast<CellHeader*>(this + 1); }
};

size_t MemoryBytes(size_t capacity) {
  const size_t cell = (sizeof(CellHeader) + capacity + kLinePair - 1) / kLinePair * kLinePair;
  return 2 * (sizeof(HalfHeader) + cell);
}

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

class SharedMemoryLink final : public Link {
 public:
  SharedMemoryLink(std::span<std::byte> mapping, FileDescriptor socket, int peer,
                   const LinkOptions& options)
      : mapping_(mapping),
        socket_(std::move(socket)),
        peer_(peer),
        timeout_(options.timeout),
        ours_(Half(options.rank < peer)),
        theirs_(Half(peer < options.rank)) {}

  ~SharedMemoryLink() override {
    Close();
    munmap(mapping_.data(), mapping_.size());
  }

  bool pipelined() const override { return false; }

  void Post(const Message& message) override {
    ++sequence_;
    std::swap(outgoing_, incoming_);
    CellHeader& cell = *outgoing_;
    CopyBytes(message.payload, cell.payload());
    cell.payload_bytes = message.payload.size();
    cell.signature = message.signature;
    // Sequentially consistent, as in Sleep: either the peer sees the message or we see it asleep.
    cell.sequence = sequence_;
    if (theirs_.asleep) send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  absl::Status Await(Message& message) override {
    if (!Spin() && !Yield()) MUSTER_RETURN_IF_ERROR(Sleep());
    CellHeader& cell = *incoming_;
    message = {cell.signature, {cell.payload(), cell.payload_bytes}};
    return absl::OkStatus();
  }

  void Close() override { shutdown(socket_.get(), SHUT_RDWR); }

 private:
  HalfHeader& Half(bool first) const {
    return *reinterpret_cast<HalfHeader*>(&mapping_[first ? 0 : mapping_.size() / 2]);
  }

  bool Arrived() const { return incoming_->sequence == sequence_; }

  bool Spin() const {
    for (int i = 0; i < kSpins; ++i) {
      if (Arrived()) return true;
      Pause();
    }
    return false;
  }

  bool Yield() const {
    for (const auto end = Clock::now() + kYieldTime; Clock::now() < end;) {
      sched_yield();
      if (Arrived()) return true;
    }
    return false;
  }

  absl::Status Sleep() {
    const auto start = Clock::now();
    ours_.asleep = true;
    bool connected = true;
    while (!Arrived()) {
      if (!connected) return PeerLost(peer_);
      const absl::Duration left = timeout_ - absl::FromChrono(Clock::now() - start);
      if (left <= absl::ZeroDuration()) return PeerLate(peer_, timeout_);
      const timespec limit = absl::ToTimespec(std::min(left, absl::Hours(1)));
      pollfd request{.fd = socket_.get(), .events = POLLIN};
      if (ppoll(&request, 1, &limit, nullptr) <= 0) continue;
      char wake_up = 0;
      const ssize_t received = recv(socket_.get(), &wake_up, 1, MSG_DONTWAIT);
      connected = received > 0 || (received < 0 && (errno == EAGAIN || errno == EINTR));
    }
    ours_.asleep = false;
    return absl::OkStatus();
  }

  const std::span<std::byte> mapping_;
  const FileDescriptor socket_;
  const int peer_;
  const absl::Duration timeout_;
  HalfHeader& ours_;
  HalfHeader& theirs_;
  CellHeader* outgoing_ = &ours_.cell();
  CellHeader* incoming_ = &theirs_.cell();
  uint32_t sequence_ = 0;
};

}  // namespace

FileDescriptor CreateLinkMemory(size_t capacity) {
  FileDescriptor memory(memfd_create("muster-link", MFD_CLOEXEC));
  if (ftruncate(memory.get(), MemoryBytes(capacity)) != 0) return FileDescriptor();
  return memory;
}

std::unique_ptr<Link> MakeSharedMemoryLink(const FileDescriptor& memory, FileDescriptor socket,
                                           int peer, const LinkOptions& options) {
  const size_t bytes = MemoryBytes(options.capacity);
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapping == MAP_FAILED) return nullptr;
  return std::make_unique<SharedMemoryLink>(std::span(static_cast<std::byte*>(mapping), bytes),
                                            std::move(socket), peer, options);
}

}  // namespace muster
