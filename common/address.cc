#include "common/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include <absl/strings/numbers.h>

#include "common/file_descriptor.h"
#include "common/status.h"

namespace muster {
namespace {

using Resolved = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

absl::StatusOr<Resolved> Resolve(const Address& address) {
  const addrinfo hints = {.ai_socktype = SOCK_DGRAM};
  const std::string port = std::to_string(address.port);
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return InvalidArgument("cannot resolve '%s': %s", address.host, gai_strerror(error));
  }
  return Resolved(found, freeaddrinfo);
}

bool OnLoopback(const addrinfo& entry) {
  if (entry.ai_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(entry.ai_addr)->sin6_addr);
  }
  const in_addr ip = reinterpret_cast<const sockaddr_in*>(entry.ai_addr)->sin_addr;
  return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// Binds or connects a datagram socket, which sends nothing, and returns the local host that it got.
absl::StatusOr<std::string> Probe(const Address& address,
                                  int (*attach)(int, const sockaddr*, socklen_t)) {
  MUSTER_ASSIGN_OR_RETURN(const Resolved resolved, Resolve(address));
  const FileDescriptor probe(socket(resolved->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!probe.valid()) return absl::ErrnoToStatus(errno, "cannot open a socket");

  sockaddr_storage storage = {};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  char host[NI_MAXHOST];
  if (attach(probe.get(), resolved->ai_addr, resolved->ai_addrlen) != 0 ||
      getsockname(probe.get(), local, &length) != 0 ||
      getnameinfo(local, length, host, sizeof(host), nullptr, 0, NI_NUMERICHOST) != 0) {
    return absl::ErrnoToStatus(errno, "cannot find the interface for " + address.ToString());
  }
  return host;
}

}  // namespace

std::string Address::ToString() const {
  if (host.find(':') == std::string::npos) return absl::StrFormat("%s:%d", host, port);
  return absl::StrFormat("[%s]:%d", host, port);
}

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  int port = 0;
  if (colon == text.npos || host.empty() ||
      host.find_first_of(bracketed ? "/ " : "/ :") != host.npos ||
      !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &port) || port < 0 || port > 65535) {
    return InvalidArgument("'%s' is not an address of the form HOST:PORT", text);
  }
  return Address{.host = std::string(host), .port = port};
}

absl::StatusOr<bool> IsLoopback(const Address& address) {
  MUSTER_ASSIGN_OR_RETURN(const Resolved resolved, Resolve(address));
  for (const addrinfo* entry = resolved.get(); entry != nullptr; entry = entry->ai_next) {
    if (!OnLoopback(*entry)) return false;
  }
  return true;
}

absl::Status CheckLocalHost(const std::string& host) {
  absl::Status status = Probe({.host = host}, bind).status();
  if (status.ok()) return status;
  return InvalidArgument("'%s' is not an address of this machine", host);
}

absl::StatusOr<std::string> LocalHostToward(const Address& peer) { return Probe(peer, connect); }

}  // namespace muster
