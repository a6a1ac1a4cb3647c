// Links use Gloo's bound buffers, which are written at an offset that the sender chooses. Its
// unbound buffers cost two more messages each, and miss a failure in the middle of a transfer. Its
// own collectives end the process when the ranks' sizes differ.
#include "worker/comm/host/gloo_link.h"

#include <netdb.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <exception>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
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
        cells_(Allocate(2 * CellBytes())),
        staging_(Allocate(kStagingBytes)),
        messages_in_(pair_.createRecvBuffer(Slot(kMessages, peer), Cell(0), 2 * CellBytes())),
        payloads_in_(pair_.createRecvBuffer(Slot(kPayloads, peer), Cell(0), 2 * CellBytes())),
        messages_out_(pair_.createSendBuffer(Slot(kMessages, context_->rank), staging_.get(),
                                             kStagingBytes)) {
    for (const uint32_t cell : {0, 1}) std::memset(Cell(cell) + capacity_, 0, sizeof(Trailer));
  }

  // Gloo may be in the middle of writing to a cell.
  ~GlooLink() override { Close(); }

  absl::Status Post(const Message& message) override try {
    ++sequence_;
    const Bytes payload = message.payload;
    const size_t trailer_offset = sequence_ % 2 * CellBytes() + capacity_;
    const size_t padded = Padded(payload.size());
    const size_t copied = padded <= kMaxCopiedBytes ? padded : 0;
    auto* staged = reinterpret_cast<std::byte*>(staging_.get());
    if (copied == padded) {
      CopyBytes(payload, staged);
      std::fill(staged + payload.size(), staged + padded, std::byte{0});
    } else {
      payload_out_ = pair_.createSendBuffer(Slot(kPayloads, context_->rank),
                                            const_cast<std::byte*>(payload.data()), payload.size());
      payload_out_->send(0, payload.size(), trailer_offset - padded);
    }
    const Trailer trailer{message.signature, static_cast<uint32_t>(payload.size()), sequence_};
    std::memcpy(staged + copied, &trailer, sizeof(trailer));
    messages_out_->send(0, copied + sizeof(trailer), trailer_offset - copied);
    return absl::OkStatus();
  } catch (const std::exception&) {
    return PeerLost(peer_);
  }

  absl::Status Await(Message& message) override {
    const auto start = Clock::now();
    try {
      const Trailer trailer = AwaitTrailer();
      messages_out_->waitSend();
      if (payload_out_) payload_out_->waitSend();
      payload_out_.reset();
      const std::byte* payload = Cell(sequence_) + capacity_ - Padded(trailer.payload_bytes);
      message = {trailer.signature, {payload, trailer.payload_bytes}};
      return absl::OkStatus();
    } catch (const std::exception&) {
      const bool late = Clock::now() - start >= context_->getTimeout();
      return late ? PeerLate(peer_, timeout_) : PeerLost(peer_);
    }
  }

  void Close() override { CloseAllPairs(*context_); }

 private:
  enum Channel { kMessages, kPayloads };

  struct alignas(kAlignment) Unit {
    std::byte bytes[kAlignment];
  };

  // Not initialised, so that pages which no message reaches are never touched.
  static std::unique_ptr<Unit[]> Allocate(size_t bytes) {
    return std::make_unique_for_overwrite<Unit[]>(bytes / sizeof(Unit));
  }

  // Freeing a send buffer frees its slot for receiving too, so the directions use different slots.
  int Slot(Channel channel, int sender) const {
    return 2 * channel + (sender == std::min(peer_, context_->rank) ? 0 : 1);
  }

  size_t CellBytes() const { return capacity_ + sizeof(Trailer); }
  std::byte* Cell(uint32_t sequence) const {
    return reinterpret_cast<std::byte*>(cells_.get()) + sequence % 2 * CellBytes();
  }

  Trailer AwaitTrailer() {
    const auto& trailer = *reinterpret_cast<const Trailer*>(Cell(sequence_) + capacity_);
    try {
      messages_in_->waitRecv();
    } catch (const std::exception&) {
      // A peer that has finished may close at once, and Gloo then throws though the message is in.
      if (trailer.sequence != sequence_) throw;
    }
    return trailer;
  }

  const std::shared_ptr<Context> context_;
  gloo::transport::Pair& pair_;
  const int peer_;
  const absl::Duration timeout_;
  const size_t capacity_;
  const std::unique_ptr<Unit[]> cells_;
  const std::unique_ptr<Unit[]> staging_;
  const std::unique_ptr<Buffer> messages_in_;
  // Long payloads land here, ahead of their trailers, so nothing waits on it.
  const std::unique_ptr<Buffer> payloads_in_;
  const std::unique_ptr<Buffer> messages_out_;
  std::unique_ptr<Buffer> payload_out_;
  uint32_t sequence_ = 0;
};

void IgnoreSigpipe() {
  struct sigaction current{};
  sigaction(SIGPIPE, nullptr, &current);
  if (current.sa_handler == SIG_DFL) std::signal(SIGPIPE, SIG_IGN);
}

// Opens a port for each missing link. Returns the addresses by rank: hexadecimal, between commas.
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
  context = gloo::transport::tcp::CreateDevice(local_address.c_str())
                ->createContext(options.rank, links.size());
  // Gloo takes 0 for no limit, and adds the timeout to a count of nanoseconds.
  context->setTimeout(absl::ToChronoMilliseconds(
      std::clamp(options.timeout, absl::Milliseconds(1), absl::Hours(24 * 365))));
  std::vector<std::string> addresses(links.size());
  for (int peer = 0; peer < std::ssize(links); ++peer) {
    if (peer == options.rank || links[peer]) continue;
    links[peer] = std::make_unique<GlooLink>(context, peer, options);
    const std::vector<char> address = context->getPair(peer)->address().bytes();
    addresses[peer] = absl::BytesToHexString({address.data(), address.size()});
  }
  return absl::StrJoin(addresses, ",");
} catch (const std::exception& error) {
  return Error(absl::StatusCode::kUnavailable, "cannot listen on %s: %s", local_address,
               error.what());
}

absl::Status Dial(Context& context, std::span<const std::string> address_lists) {
  for (int peer = 0; peer < context.size; ++peer) {
    if (!context.getPair(peer)) continue;
    const std::vector<absl::string_view> addresses = absl::StrSplit(address_lists[peer], ',');
    try {
      const std::string address = absl::HexStringToBytes(addresses.at(context.rank));
      context.getPair(peer)->connect({address.begin(), address.end()});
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
