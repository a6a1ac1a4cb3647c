#include "client/run/ports.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "common/status.h"

namespace muster::run {
namespace {

// `attach` is bind or connect, which does not wait.
absl::StatusOr<FileDescriptor> OpenSocket(const Address& address,
                                          int (*attach)(int, const sockaddr*, socklen_t)) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return InvalidArgument("cannot resolve '%s': %s", address.host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  FileDescriptor opened(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!opened.valid() || setsockopt(opened.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      (attach(opened.get(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)) {
    return absl::ErrnoToStatus(errno, "cannot open a socket for " + address.ToString());
  }
  return opened;
}

}  // namespace

absl::StatusOr<Port> ReservePort(const std::string& host) {
  MUSTER_ASSIGN_OR_RETURN(FileDescriptor bound, OpenSocket({.host = host}, bind));
  // An IPv4 address is shorter, and has its port in the same place.
  sockaddr_in6 local = {};
  socklen_t length = sizeof(local);
  getsockname(bound.get(), reinterpret_cast<sockaddr*>(&local), &length);
  return Port{.socket = std::move(bound), .number = ntohs(local.sin6_port)};
}

absl::StatusOr<Port> OfferLifeline(const std::string& host) {
  MUSTER_ASSIGN_OR_RETURN(Port port, ReservePort(host));
  if (listen(port.socket.get(), SOMAXCONN) == 0) return port;
  return absl::ErrnoToStatus(errno, "cannot listen on " + host);
}

absl::StatusOr<std::jthread> HoldLifeline(const Address& lifeline, std::function<void()> on_break) {
  MUSTER_ASSIGN_OR_RETURN(FileDescriptor line, OpenSocket(lifeline, connect));
  return std::jthread(
      [line = std::move(line), on_break = std::move(on_break)](const std::stop_token& call_off) {
        const std::stop_callback wake(call_off, [&] { shutdown(line.get(), SHUT_RDWR); });
        pollfd wait = {.fd = line.get(), .events = POLLRDHUP};
        TEMP_FAILURE_RETRY(poll(&wait, 1, -1));
        if (!call_off.stop_requested()) on_break();
      });
}

}  // namespace muster::run
