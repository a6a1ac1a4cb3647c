#include "common/port_holder.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include <absl/strings/str_format.h>

#include "common/file_descriptor.h"

namespace muster {
namespace {

// Both sources give inode 0, and no true owner, for a socket that no process has open.
using Users = std::set<uid_t>;

// False if the kernel does not answer.
bool AskKernel(uint8_t family, int port, Users& users) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 terms;
  } request = {{.nlmsg_len = sizeof(request),
                .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
               {.sdiag_family = family,
                .sdiag_protocol = IPPROTO_TCP,
                .idiag_states = ~(1U << TCP_TIME_WAIT),
                .id = {.idiag_sport = htons(port)}}};
  const FileDescriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &request, sizeof(request), 0) < 0) return false;
  alignas(nlmsghdr) std::array<char, 32 << 10> reply;
  while (true) {
    ssize_t left = TEMP_FAILURE_RETRY(recv(kernel.get(), reply.data(), reply.size(), 0));
    if (left <= 0) return false;
    for (auto* part = reinterpret_cast<nlmsghdr*>(reply.data()); NLMSG_OK(part, left);
         part = NLMSG_NEXT(part, left)) {
      if (part->nlmsg_type != SOCK_DIAG_BY_FAMILY) return *static_cast<int*>(NLMSG_DATA(part)) == 0;
      const auto& found = *static_cast<inet_diag_msg*>(NLMSG_DATA(part));
      if (found.idiag_inode != 0 && ntohs(found.id.idiag_sport) == port)
        users.insert(found.idiag_uid);
    }
  }
}

void ReadTable(const char* path, int port, Users& users) {
  const std::string suffix = absl::StrFormat(":%04X", port);
  std::ifstream table(path);
  for (std::string line; std::getline(table, line);) {
    std::string skip;
    std::string local;
    uid_t user = 0;
    uint64_t inode = 0;
    std::istringstream(line) >> skip >> local >> skip >> skip >> skip >> skip >> skip >> user >>
        skip >> inode;
    if (inode != 0 && local.ends_with(suffix)) users.insert(user);
  }
}

}  // namespace

PortHolder FindPortHolder(int port) {
  Users users;
  // The tables list every socket, which is slow on a busy machine. Sandboxes offer nothing else.
  if (!AskKernel(AF_INET, port, users)) ReadTable("/proc/net/tcp", port, users);
  if (!AskKernel(AF_INET6, port, users)) ReadTable("/proc/net/tcp6", port, users);
  if (users.empty()) return PortHolder::kUnknown;
  return users == Users{geteuid()} ? PortHolder::kThisUser : PortHolder::kAnotherUser;
}

}  // namespace muster
