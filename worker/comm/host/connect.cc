#include "worker/comm/host/connect.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "worker/comm/host/gloo_link.h"
#include "worker/comm/host/host_communicator.h"
#include "worker/comm/host/shared_memory_handshake.h"
#include "worker/comm/opening.h"

namespace muster {
namespace {

// Changes with the layout of Hello, of a cell or of a signature, and with any algorithm's steps.
constexpr uint32_t kProtocolVersion = 1;
constexpr size_t kMaxPieceBytes = 64 << 20;

struct Hello {
  uint32_t version = kProtocolVersion;
  Transports transports;
  uint64_t piece_bytes;
  LocalEndpoint endpoint;
};

absl::StatusOr<std::string> Encode(const Hello& hello) {
  if (hello.piece_bytes % Link::kAlignment != 0 || hello.piece_bytes > kMaxPieceBytes) {
    return InvalidArgument("piece_bytes must be a multiple of %d, up to %d", Link::kAlignment,
                           kMaxPieceBytes);
  }
  return std::string(reinterpret_cast<const char*>(&hello), sizeof(hello));
}

absl::StatusOr<std::vector<Hello>> Greet(Rendezvous& rendezvous, const Hello& ours) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> encoded,
                          AllGatherResults(rendezvous, Encode(ours)));
  std::vector<Hello> hellos(encoded.size());
  for (size_t rank = 0; rank < hellos.size(); ++rank) {
    Hello& theirs = hellos[rank];
    const bool whole = encoded[rank].size() == sizeof(Hello);
    if (whole) std::memcpy(&theirs, encoded[rank].data(), sizeof(Hello));
    if (!whole || theirs.version != ours.version || theirs.transports != ours.transports) {
      return InvalidArgument("ranks %d and %d differ in their backend or their version of Muster",
                             rendezvous.rank(), rank);
    }
  }
  return hellos;
}

// For each rank, the lowest rank that may be on its host.
std::vector<int> GuessHosts(std::span<const LocalEndpoint> endpoints) {
  std::map<uint64_t, int> lowest;
  std::vector<int> hosts(endpoints.size());
  for (int rank = 0; rank < std::ssize(endpoints); ++rank) {
    const uint64_t digest = endpoints[rank].host;
    hosts[rank] = digest == 0 ? rank : lowest.try_emplace(digest, rank).first->second;
  }
  return hosts;
}

// Keeps shared memory on the hosts where every pair's handshake worked. The ranks of any other
// count as a host each.
absl::Status ConfirmHosts(Rendezvous& rendezvous, Wiring& wiring) {
  bool linked = true;
  for (int peer = 0; peer < wiring.size(); ++peer) {
    if (peer != wiring.rank && wiring.IsLocal(peer) && !wiring.links[peer]) linked = false;
  }
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> verdicts,
                          rendezvous.AllGather(linked ? "linked" : "failed"));
  std::set<int> failed_hosts;
  for (int rank = 0; rank < wiring.size(); ++rank) {
    if (verdicts[rank] != "linked") failed_hosts.insert(wiring.hosts[rank]);
  }
  for (int rank = 0; rank < wiring.size(); ++rank) {
    if (!failed_hosts.contains(wiring.hosts[rank])) continue;
    wiring.hosts[rank] = rank;
    wiring.links[rank].reset();
  }
  return absl::OkStatus();
}

size_t DefaultPieceBytes(int size, bool one_host) {
  // Within a host a piece should stay in the cache; between hosts it should dwarf the latency.
  const size_t largest = one_host ? 256 << 10 : 1 << 20;
  // Past eight peers pieces shrink, so that a rank's cells take the same memory.
  const size_t share = std::bit_floor(8 * largest / std::max(size - 1, 1));
  return std::clamp<size_t>(share, 16 << 10, largest);
}

absl::StatusOr<Wiring> Wire(Transports transports, Rendezvous& rendezvous,
                            const CommunicatorOptions& options) {
  std::optional<SharedMemoryHandshake> handshake;
  if (transports != Transports::kGloo) handshake.emplace(options.host_label);
  MUSTER_ASSIGN_OR_RETURN(
      const std::vector<Hello> hellos,
      Greet(rendezvous, {.transports = transports,
                         .piece_bytes = options.piece_bytes,
                         .endpoint = handshake ? handshake->endpoint() : LocalEndpoint()}));
  std::vector<LocalEndpoint> endpoints(hellos.size());
  std::ranges::transform(hellos, endpoints.begin(), &Hello::endpoint);

  Wiring wiring{.rank = rendezvous.rank(), .hosts = GuessHosts(endpoints)};
  wiring.links.resize(wiring.size());
  wiring.piece_bytes = hellos[0].piece_bytes != 0
                           ? hellos[0].piece_bytes
                           : DefaultPieceBytes(wiring.size(), wiring.HostCount() == 1);
  const LinkOptions link_options{wiring.rank, wiring.piece_bytes, options.timeout};
  if (wiring.HostCount() < wiring.size()) {
    wiring.links = handshake->Run(endpoints, link_options, rendezvous);
    MUSTER_RETURN_IF_ERROR(ConfirmHosts(rendezvous, wiring));
  }
  if (wiring.HostCount() == 1) return wiring;
  if (transports == Transports::kSharedMemory) {
    return Error(absl::StatusCode::kFailedPrecondition, "ranks 0 and %d cannot share memory",
                 std::ranges::max(wiring.hosts));
  }
  MUSTER_RETURN_IF_ERROR(
      ConnectGloo(rendezvous, options.local_address, link_options, wiring.links));
  return wiring;
}

}  // namespace

std::unique_ptr<Communicator> OpenHostAlone() {
  Wiring wiring{.rank = 0, .hosts = {0}, .piece_bytes = DefaultPieceBytes(1, /*one_host=*/true)};
  wiring.links.resize(1);
  return MakeHostCommunicator(std::move(wiring));
}

CommunicatorOrError OpenHost(Transports transports, Rendezvous& rendezvous,
                             const CommunicatorOptions& options) {
  if (rendezvous.size() == 1) return OpenHostAlone();
  MUSTER_ASSIGN_OR_RETURN(Wiring wiring, Wire(transports, rendezvous, options));
  std::unique_ptr<Communicator> comm = MakeHostCommunicator(std::move(wiring));
  MUSTER_RETURN_IF_ERROR(RunWatched(
      rendezvous, absl::InfiniteDuration(), [&] { return comm->Barrier(nullptr); },
      [&] { comm->Abort(absl::CancelledError()); }));
  return comm;
}

}  // namespace muster
