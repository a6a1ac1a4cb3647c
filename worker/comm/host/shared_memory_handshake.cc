#include "worker/comm/host/shared_memory_handshake.h"

#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

#include "worker/comm/host/shared_memory_link.h"

namespace muster {
namespace {

// The ranks leave the rendezvous together, so an offer that takes this long is not coming.
constexpr absl::Duration kOfferTimeout = absl::Seconds(5);
constexpr int kPollMilliseconds = 10;

struct Offer {
  std::array<uint64_t, 2> secret;
  int64_t rank;
};

// A message of one Offer and one file descriptor.
struct OfferMessage {
  OfferMessage() = default;
  OfferMessage(const OfferMessage&) = delete;

  void Attach(const FileDescriptor& file) {
    cmsghdr* part = CMSG_FIRSTHDR(&header);
    *part = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int fd = file.get();
    std::memcpy(CMSG_DATA(part), &fd, sizeof(fd));
    if (!file.valid()) header.msg_controllen = 0;
  }

  Offer offer{};
  iovec data{&offer, sizeof(offer)};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
};

FileDescriptor NewSocket() {
  return FileDescriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// Calls bind or connect with the endpoint's address.
bool WithAddress(decltype(&connect) call, const FileDescriptor& socket,
                 const LocalEndpoint& endpoint) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = absl::StrFormat("muster-%016x", endpoint.socket_name);
  name.copy(&address.sun_path[1], name.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + 1 + name.size()) == 0;
}

std::unique_ptr<Link> MakeOffer(const LocalEndpoint& endpoint, int peer,
                                const LinkOptions& options) {
  FileDescriptor socket = NewSocket();
  const FileDescriptor memory = CreateLinkMemory(options.capacity);
  if (!WithAddress(connect, socket, endpoint)) return nullptr;
  OfferMessage message;
  message.offer = {endpoint.secret, options.rank};
  // An offer without memory spares the peer its wait.
  message.Attach(memory);
  if (sendmsg(socket.get(), &message.header, MSG_NOSIGNAL) != sizeof(Offer)) return nullptr;
  return MakeSharedMemoryLink(memory, std::move(socket), peer, options);
}

// Reads an offer and returns its memory, which is not valid if none came.
FileDescriptor ReadOffer(const FileDescriptor& socket, Offer& offer) {
  OfferMessage message;
  if (recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC) < 0) return FileDescriptor();
  offer = message.offer;
  int fd = -1;
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  if (control != nullptr && control->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&fd, CMSG_DATA(control), sizeof(fd));
  }
  return FileDescriptor(fd);
}

// Waits briefly, accepts a new caller into `callers`, and moves out those that have spoken.
std::vector<FileDescriptor> TakeReadable(const FileDescriptor& listener,
                                         std::vector<FileDescriptor>& callers) {
  std::vector<pollfd> requests;
  requests.reserve(callers.size() + 1);
  for (const FileDescriptor& caller : callers) requests.push_back({caller.get(), POLLIN});
  requests.push_back({listener.get(), POLLIN});
  poll(requests.data(), requests.size(), kPollMilliseconds);
  std::vector<FileDescriptor> readable;
  for (size_t i = 0; i < callers.size(); ++i) {
    if (requests[i].revents != 0) readable.push_back(std::move(callers[i]));
  }
  callers.emplace_back(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  std::erase_if(callers, [](const FileDescriptor& caller) { return !caller.valid(); });
  return readable;
}

}  // namespace

uint64_t HostDigest(std::string_view label) {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  struct stat network{};
  if (boot_id.empty() || stat("/proc/thread-self/ns/net", &network) != 0) return 0;
  return std::hash<std::string>()(absl::StrFormat("%s %d %s", boot_id, network.st_ino, label)) | 1;
}

SharedMemoryHandshake::SharedMemoryHandshake(std::string_view host_label) : listener_(NewSocket()) {
  const bool listening = getrandom(&endpoint_, sizeof(endpoint_), 0) == sizeof(endpoint_) &&
                         WithAddress(bind, listener_, endpoint_) &&
                         listen(listener_.get(), SOMAXCONN) == 0;
  endpoint_.host = listening ? HostDigest(host_label) : 0;
}

std::vector<std::unique_ptr<Link>> SharedMemoryHandshake::Run(
    std::span<const LocalEndpoint> endpoints, const LinkOptions& options,
    const Rendezvous& rendezvous) const {
  std::vector<std::unique_ptr<Link>> links(endpoints.size());
  std::vector<int> awaited;
  for (int peer = 0; peer < std::ssize(endpoints); ++peer) {
    if (!endpoint_.MayReach(endpoints[peer])) continue;
    if (peer < options.rank) links[peer] = MakeOffer(endpoints[peer], peer, options);
    if (peer > options.rank) awaited.push_back(peer);
  }
  const auto deadline = std::chrono::steady_clock::now() +
                        absl::ToChronoNanoseconds(std::min(kOfferTimeout, options.timeout));
  std::vector<FileDescriptor> callers;
  while (!awaited.empty() && rendezvous.status().ok() &&
         std::chrono::steady_clock::now() < deadline) {
    for (FileDescriptor& caller : TakeReadable(listener_, callers)) {
      Offer offer{};
      const FileDescriptor memory = ReadOffer(caller, offer);
      if (offer.secret != endpoint_.secret || std::erase(awaited, offer.rank) == 0) continue;
      links[offer.rank] = MakeSharedMemoryLink(memory, std::move(caller), offer.rank, options);
    }
  }
  return links;
}

}  // namespace muster
