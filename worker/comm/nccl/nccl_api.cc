#include "worker/comm/nccl/nccl_api.h"

#include <dlfcn.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <cstdlib>
#include <mutex>
#include <string_view>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

#include "common/status.h"

namespace muster {
namespace {

constexpr auto kUnusable = absl::StatusCode::kFailedPrecondition;

absl::StatusOr<std::string> InterfaceWith(const std::string& address) {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return absl::ErrnoToStatus(errno, "getifaddrs");
  const absl::Cleanup release = [interfaces] { freeifaddrs(interfaces); };
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    char text[NI_MAXHOST];
    const bool is_ip = getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), text, sizeof(text),
                                   nullptr, 0, NI_NUMERICHOST) == 0;
    if (is_ip && address == text) return entry->ifa_name;
  }
  return InvalidArgument("no interface has the address '%s'; set NCCL_SOCKET_IFNAME",
                         absl::CHexEscape(address));
}

absl::Status PrepareEnvironment(const std::string& local_address) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (std::getenv("NCCL_COMM_ID") != nullptr) {
    return Error(kUnusable, "unset NCCL_COMM_ID: it gives every group the same id");
  }
  const char* blocking = std::getenv("NCCL_COMM_BLOCKING");
  if (blocking != nullptr && std::string_view(blocking) != "0") {
    return Error(kUnusable, "unset NCCL_COMM_BLOCKING: a blocking call cannot be aborted");
  }
  if (std::getenv("NCCL_SOCKET_IFNAME") == nullptr) {
    MUSTER_ASSIGN_OR_RETURN(const std::string interface, InterfaceWith(local_address));
    setenv("NCCL_SOCKET_IFNAME", ("=" + interface).c_str(), /*replace=*/0);
  }
  return absl::OkStatus();
}

template <typename Function>
absl::Status Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return absl::OkStatus();
  return Error(kUnusable, "NCCL 2.14 or later is needed: %s", dlerror());
}

}  // namespace

absl::Status NcclApi::ToStatus(ncclResult_t result) const {
  if (result == ncclSuccess || result == ncclInProgress) return absl::OkStatus();
  absl::StatusCode code = absl::StatusCode::kInternal;
  if (result == ncclRemoteError || result == ncclSystemError) code = absl::StatusCode::kUnavailable;
  if (result == ncclInvalidArgument || result == ncclInvalidUsage) {
    code = kUnusable;  // Our own checks have passed the caller's arguments.
  }
  const std::string_view detail = GetLastError(nullptr);
  return Error(code, "NCCL: %s%s%s", GetErrorString(result), detail.empty() ? "" : ": ", detail);
}

absl::StatusOr<NcclApi> LoadNccl(const std::string& library, const std::string& local_address) {
  MUSTER_RETURN_IF_ERROR(PrepareEnvironment(local_address));
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return Error(kUnusable, "cannot load NCCL: %s", dlerror());
  NcclApi api;
#define MUSTER_RESOLVE(name) MUSTER_RETURN_IF_ERROR(Resolve(handle, "nccl" #name, api.name));
  MUSTER_NCCL_FUNCTIONS(MUSTER_RESOLVE)
#undef MUSTER_RESOLVE
  return api;
}

}  // namespace muster
