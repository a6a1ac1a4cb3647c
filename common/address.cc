#include "common/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>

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

absl::StatusOr<std::string> LocalHostToward(const Address& peer) {
  MUSTER_ASSIGN_OR_RETURN(const Resolved resolved, Resolve(peer));
  // Connecting a datagram socket only chooses its route.
  const int probe = socket(resolved->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return absl::ErrnoToStatus(errno, "cannot open a socket");
  const absl::Cleanup close_probe = [probe] { close(probe); };

  sockaddr_storage storage = {};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  char host[NI_MAXHOST];
  if (connect(probe, resolved->ai_addr, resolved->ai_addrlen) != 0 ||
      getsockname(probe, local, &length) != 0 ||
      getnameinfo(local, length, host, sizeof(host), nullptr, 0, NI_NUMERICHOST) != 0) {
    return absl::ErrnoToStatus(errno, "cannot find the interface toward " + peer.ToString());
  }
  return host;
}

}  // namespace muster
