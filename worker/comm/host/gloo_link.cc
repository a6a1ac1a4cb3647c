// Links use Gloo's bound buffers, which are written at an offset that the sender chooses. Its
// unbound buffers cost two more messages each, and miss a failure in the middle of a transfer. Its
// own collectives end the process when the ranks' sizes differ.
#include "worker/comm/host/gloo_link.h"

#include <netdb.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <exception>
#include <future>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

#include "worker/comm/opening.h"

namespace muster {
namespace {

using gloo::transport::Buffer;
using gloo::transport::Context;
using Clock = std::chrono::steady_clock;

// Up to this size, copying a payload next to its trailer is cheaper than a second write.
constexpr size_t kMaxCopiedBytes = 256 << 10;

// The end of a cell, and the last bytes of a message. The payload lies just before it.
struct Trailer {
  Signature signature;
  uint32_t payload_bytes;
  uint32_t sequence;
};
static_assert(sizeof(Trailer) % Link::kAlignment == 0);

constexpr size_t kStagingBytes = kMaxCopiedBytes + sizeof(Trailer);

size_t Padded(size_t bytes) {
  return (bytes + Link::kAlignment - 1) / Link::kAlignment * Link::kAlignment;
}

// Gloo has no abort, but a wait that times out closes every pair and wakes their waiters.
void CloseAllPairs(Context& context) {
  try {
    context.createUnboundBuffer(nullptr, 0)->waitRecv(std::chrono::milliseconds(0));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the timeout is the point.
  }
}

class GlooLink final : public Link {
 public:
  GlooLink(std::shared_ptr<Context> context, int peer, const LinkOptions& options)
      : context_(std::move(context)),
        pair_(*context_->createPair(peer)),
        peer_(peer),
        timeout_(options.timeout),
        capacity_(options.capacity),
        cells_(Allocate(CellsBytes())),
        messages_in_(pair_.createRecvBuffer(Slot(kMessages, peer), cells_.get(), CellsBytes())),
        payloads_in_(pair_.createRecvBuffer(Slot(kPayloads, peer), cells_.get(), CellsBytes())) {
    for (int cell = 0; cell < kCells; ++cell) std::memset(TrailerOf(cell), 0, sizeof(Trailer));
    for (Outbox& outbox : outboxes_) {
      outbox.message = SendBuffer(kMessages, {outbox.staging[0].bytes, kStagingBytes});
    }
  }

  // Gloo may be in the middle of writing to a cell.
  ~GlooLink() override { Close(); }

  bool pipelined() const override { return true; }

  void Post(const Message& message) override {
    Outbox& outbox = outboxes_[++posted_ % kWindow];
    try {
      Send(message, outbox);
    } catch (const std::exception&) {
      outbox.refused = true;
    }
  }

  absl::Status Await(Message& message) override {
    Outbox& outbox = outboxes_[++awaited_ % kWindow];
    if (outbox.refused) return PeerLost(peer_);
    const auto start = Clock::now();
    try {
      const Trailer trailer = AwaitTrailer();
      outbox.message->waitSend();
      if (outbox.payload) outbox.payload->waitSend();
      outbox.payload.reset();
      const std::byte* payload = TrailerOf(awaited_) - Padded(trailer.payload_bytes);
      message = {trailer.signature, {payload, trailer.payload_bytes}};
      return absl::OkStatus();
    } catch (const std::exception&) {
      const bool late = Clock::now() - start >= context_->getTimeout();
      return late ? PeerLate(peer_, timeout_) : PeerLost(peer_);
    }
  }

  void Close() override { CloseAllPairs(*context_); }

 private:
  // The messages that an end can have posted and not awaited. Its peer can be as many again ahead.
  static constexpr int kWindow = 2;
  static constexpr int kCells = 2 * kWindow;

  enum Channel { kMessages, kPayloads };

  struct alignas(kAlignment) Unit {
    std::byte bytes[kAlignment];
  };

  // Not initialised, so that pages which no message reaches are never touched.
  static std::unique_ptr<Unit[]> Allocate(size_t bytes) {
    return std::make_unique_for_overwrite<Unit[]>(bytes / sizeof(Unit));
  }

  struct Outbox {
    std::unique_ptr<Unit[]> staging = Allocate(kStagingBytes);
    std::unique_ptr<Buffer> message;
    std::unique_ptr<Buffer> payload;
    bool refused = false;
  };

  // Freeing a send buffer frees its slot for receiving too, so the directions use different slots.
  int Slot(Channel channel, int sender) const {
    return 2 * channel + (sender == std::min(peer_, context_->rank) ? 0 : 1);
  }

  std::unique_ptr<Buffer> SendBuffer(Channel channel, Bytes bytes) const {
    return pair_.createSendBuffer(Slot(channel, context_->rank),
                                  const_cast<std::byte*>(bytes.data()), bytes.size());
  }

  size_t CellsBytes() const { return kCells * (capacity_ + sizeof(Trailer)); }
  size_t TrailerOffset(uint32_t sequence) const {
    return sequence % kCells * (capacity_ + sizeof(Trailer)) + capacity_;
  }
  std::byte* TrailerOf(uint32_t sequence) const {
    return reinterpret_cast<std::byte*>(cells_.get()) + TrailerOffset(sequence);
  }

  void Send(const Message& message, Outbox& outbox) const {
    const Bytes payload = message.payload;
    const size_t padded = Padded(payload.size());
    const size_t copied = padded <= kMaxCopiedBytes ? padded : 0;
    auto* staged = reinterpret_cast<std::byte*>(outbox.staging.get());
    if (copied == padded) {
      CopyBytes(payload, staged);
      std::fill(staged + payload.size(), staged + padded, std::byte{0});
    } else {
      outbox.payload = SendBuffer(kPayloads, payload);
      outbox.payload->send(0, payload.size(), TrailerOffset(posted_) - padded);
    }
    const Trailer trailer{message.signature, static_cast<uint32_t>(payload.size()), posted_};
    std::memcpy(staged + copied, &trailer, sizeof(trailer));
    outbox.message->send(0, copied + sizeof(trailer), TrailerOffset(posted_) - copied);
  }

  Trailer AwaitTrailer() {
    const auto& trailer = *reinterpret_cast<const Trailer*>(TrailerOf(awaited_));
    try {
      messages_in_->waitRecv();
    } catch (const std::exception&) {
      // A peer that has finished may close at once, and Gloo then throws though the message is in.
      if (trailer.sequence != awaited_) throw;
    }
    return trailer;
  }

  const std::shared_ptr<Context> context_;
  gloo::transport::Pair& pair_;
  const int peer_;
  const absl::Duration timeout_;
  const size_t capacity_;
  const std::unique_ptr<Unit[]> cells_;
  const std::unique_ptr<Buffer> messages_in_;
  // Long payloads land here, ahead of their trailers, so nothing waits on it.
  const std::unique_ptr<Buffer> payloads_in_;
  std::array<Outbox, kWindow> outboxes_;
  uint32_t posted_ = 0;
  uint32_t awaited_ = 0;
};

void IgnoreSigpipe() {
  struct sigaction current{};
  sigaction(SIGPIPE, nullptr, &current);
  if (current.sa_handler == SIG_DFL) std::signal(SIGPIPE, SIG_IGN);
}

// Gloo's I/O thread spins while a writer holds a pair's lock. If it takes the writer's core, both
// lose a time slice. So it inherits the batch policy, under which a thread that wakes does not
// preempt another.
std::shared_ptr<gloo::transport::Device> CreateDevice(const std::string& local_address) {
  const auto create = [&] {
    const sched_param no_priority{};
    sched_setscheduler(0, SCHED_BATCH, &no_priority);
    return gloo::transport::tcp::CreateDevice(local_address.c_str());
  };
  return std::async(std::launch::async, create).get();
}

// Every rank gets every rank's addresses, and those differ in only a few bytes. So a list has the
// length of an address, one address, a flag for each byte that varies, and each peer's such bytes.
std::string PackAddresses(const std::vector<std::vector<char>>& addresses) {
  const auto& model = *std::ranges::max_element(addresses, {}, &std::vector<char>::size);
  std::string varies(model.size(), 0);
  for (const std::vector<char>& address : addresses) {
    for (size_t i = 0; i < address.size(); ++i) varies[i] |= address[i] != model[i] ? 1 : 0;
  }
  std::string list =
      static_cast<char>(model.size()) + std::string(model.begin(), model.end()) + varies;
  for (const std::vector<char>& address : addresses) {
    for (size_t i = 0; i < model.size(); ++i) {
      if (varies[i] != 0) list += address.empty() ? model[i] : address[i];
    }
  }
  return list;
}

// Throws if the list is malformed.
std::vector<char> UnpackAddress(const std::string& list, int rank) {
  const size_t size = static_cast<uint8_t>(list.at(0));
  std::string address = list.substr(1, size);
  const std::string varies = list.substr(1 + size, size);
  size_t next = 1 + 2 * size + rank * std::ranges::count(varies, 1);
  for (size_t i = 0; i < size; ++i) {
    if (varies.at(i) != 0) address.at(i) = list.at(next++);
  }
  return {address.begin(), address.end()};
}

// Opens a port for each missing link, and returns their list.
absl::StatusOr<std::string> Listen(const std::string& local_address, const LinkOptions& options,
                                   std::span<std::unique_ptr<Link>> links,
                                   std::shared_ptr<Context>& context) try {
  // Gloo crashes on a name that does not resolve.
  addrinfo* resolved = nullptr;
  if (const int error = getaddrinfo(local_address.c_str(), nullptr, nullptr, &resolved)) {
    return InvalidArgument("local address '%s': %s", absl::CHexEscape(local_address),
                           gai_strerror(error));
  }
  freeaddrinfo(resolved);
  context = CreateDevice(local_address)->createContext(options.rank, links.size());
  // Gloo takes 0 for no limit, and adds the timeout to a count of nanoseconds.
  context->setTimeout(absl::ToChronoMilliseconds(
      std::clamp(options.timeout, absl::Milliseconds(1), absl::Hours(24 * 365))));
  std::vector<std::vector<char>> addresses(links.size());
  for (int peer = 0; peer < std::ssize(links); ++peer) {
    if (peer == options.rank || links[peer]) continue;
    links[peer] = std::make_unique<GlooLink>(context, peer, options);
    addresses[peer] = context->getPair(peer)->address().bytes();
  }
  return PackAddresses(addresses);
} catch (const std::exception& error) {
  return Error(absl::StatusCode::kFailedPrecondition, "cannot listen on %s: %s", local_address,
               error.what());
}

absl::Status Dial(Context& context, std::span<const std::string> address_lists) {
  for (int peer = 0; peer < context.size; ++peer) {
    if (!context.getPair(peer)) continue;
    try {
      context.getPair(peer)->connect(UnpackAddress(address_lists[peer], context.rank));
    } catch (const std::exception& error) {
      return Error(absl::StatusCode::kUnavailable, "cannot connect to rank %d of the group: %s",
                   peer, error.what());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ConnectGloo(Rendezvous& rendezvous, const std::string& local_address,
                         const LinkOptions& options, std::span<std::unique_ptr<Link>> links) {
  IgnoreSigpipe();
  std::shared_ptr<Context> context;
  MUSTER_ASSIGN_OR_RETURN(
      const std::vector<std::string> address_lists,
      AllGatherResults(rendezvous, Listen(local_address, options, links, context)));
  return RunWatched(
      rendezvous, options.timeout, [&] { return Dial(*context, address_lists); },
      [&] { CloseAllPairs(*context); });
}

}  // namespace muster
