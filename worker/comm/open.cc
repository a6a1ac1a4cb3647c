#include "worker/comm/open.h"

#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include "common/status.h"
#include "worker/comm/host/connect.h"
#include "worker/comm/nccl/nccl_backend.h"

namespace muster {

BackendRegistry::BackendRegistry()
    : backends_{
          {"host", {Memory::kHost, std::bind_front(OpenHost, Transports::kBoth)}},
          {"shm", {Memory::kHost, std::bind_front(OpenHost, Transports::kSharedMemory)}},
          {"gloo", {Memory::kHost, std::bind_front(OpenHost, Transports::kGloo)}},
          {"nccl", {Memory::kCuda, OpenNccl}},
      } {}

absl::Status BackendRegistry::Register(const std::string& name, Memory memory, Opener open) {
  if (name.empty() || !open) return InvalidArgument("a backend needs a name and a function");
  if (!backends_.try_emplace(name, Backend{memory, std::move(open)}).second) {
    return Error(absl::StatusCode::kAlreadyExists, "backend %s is already registered", name);
  }
  return absl::OkStatus();
}

CommunicatorOrError BackendRegistry::Open(Rendezvous& rendezvous,
                                          const CommunicatorOptions& options) const {
  const bool on_host = options.memory == Memory::kHost;
  const std::string name = !options.backend.empty() ? options.backend : on_host ? "host" : "nccl";
  const auto found = backends_.find(name);
  if (found == backends_.end()) {
    const auto append_name = [](std::string* out, const auto& entry) { *out += entry.first; };
    return InvalidArgument("there is no backend '%s'; there are %s", absl::CHexEscape(name),
                           absl::StrJoin(backends_, ", ", append_name));
  }
  if (found->second.memory != options.memory) {
    return InvalidArgument("backend %s does not take %s memory", name, on_host ? "host" : "CUDA");
  }
  if (options.timeout <= absl::ZeroDuration()) {
    return InvalidArgument("a communicator's timeout must be positive");
  }
  return found->second.open(rendezvous, options);
}

CommunicatorOrError OpenCommunicator(Rendezvous& rendezvous, const CommunicatorOptions& options) {
  return BackendRegistry().Open(rendezvous, options);
}

std::unique_ptr<Communicator> MakeSoloCommunicator() { return OpenHostAlone(); }

}  // namespace muster
