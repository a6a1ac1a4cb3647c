// libnccl, loaded at run time so that one binary serves hosts with and without it.
#pragma once

#include <nccl.h>

#include <string>

#include <absl/status/statusor.h>

// Every function used, without its prefix. All are in NCCL 2.14.
#define MUSTER_NCCL_FUNCTIONS(X) \
  X(GetVersion)                  \
  X(GetUniqueId)                 \
  X(GetErrorString)              \
  X(GetLastError)                \
  X(CommInitRankConfig)          \
  X(CommGetAsyncError)           \
  X(CommFinalize)                \
  X(CommDestroy)                 \
  X(CommAbort)                   \
  X(GroupStart)                  \
  X(GroupEnd)                    \
  X(AllReduce)                   \
  X(Reduce)                      \
  X(ReduceScatter)               \
  X(AllGather)                   \
  X(Broadcast)                   \
  X(Send)                        \
  X(Recv)

namespace muster {

struct NcclApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define MUSTER_DECLARE(name) decltype(&nccl##name) name = nullptr;
  MUSTER_NCCL_FUNCTIONS(MUSTER_DECLARE)
#undef MUSTER_DECLARE

  // OK for ncclSuccess and ncclInProgress.
  absl::Status ToStatus(ncclResult_t result) const;
};

// The library stays loaded, because its threads outlive its communicators. Unless
// NCCL_SOCKET_IFNAME is set, sets it to the interface that has `local_address`; NCCL reads it once.
absl::StatusOr<NcclApi> LoadNccl(const std::string& library, const std::string& local_address);

}  // namespace muster
