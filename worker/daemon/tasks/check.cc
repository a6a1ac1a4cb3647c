#include "worker/daemon/tasks/check.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "common/status.h"
#include "proto/collective.h"
#include "worker/comm/host/shared_memory_handshake.h"
#include "worker/comm/host_collectives.h"
#include "worker/daemon/tasks/slow_parts.h"
#include "worker/daemon/tasks/speed.h"
#include "worker/daemon/tasks/verify.h"

namespace muster {
namespace {

using v1::Collective;

// In a report's order. A send between two ranks is part of the search for slow links instead.
constexpr Collective::Kind kTimedKinds[] = {
    Collective::KIND_ALL_REDUCE,   Collective::KIND_REDUCE,         Collective::KIND_BROADCAST,
    Collective::KIND_ALL_GATHER,   Collective::KIND_REDUCE_SCATTER, Collective::KIND_ALL_TO_ALL,
    Collective::KIND_SEND_RECEIVE, Collective::KIND_BARRIER};
// So many of the slowest parts are measured a second time, with all other ranks at rest.
constexpr size_t kMaxRetrials = 16;

// nccl-tests' ratio of bus bandwidth to algorithm bandwidth.
double BusFactor(Collective::Kind kind, int ranks) {
  const double remote = (ranks - 1.0) / ranks;
  if (kind == Collective::KIND_ALL_REDUCE) return 2 * remote;
  return CutsIntoBlocks(kind) ? remote : 1;
}

// Where a rank runs. One machine can go by several names, and one name can cover several
// containers.
struct Place {
  int64_t named_host;  // The first rank under that name: workers' ranks follow their hosts.
  uint64_t digest;
};

Part::Kind KindOfLink(const Place& a, const Place& b, bool on_gpus) {
  const bool share_memory = a.digest != 0 && a.digest == b.digest;
  if (share_memory && !on_gpus) return Part::kSharedMemoryLink;
  return share_memory || a.named_host == b.named_host ? Part::kLocalLink : Part::kRemoteLink;
}

class ClusterCheck {
 public:
  ClusterCheck(World& world, Mesh mesh, Communicator& everyone, int64_t bytes, Gpu* gpu)
      : world_(world), mesh_(std::move(mesh)), everyone_(everyone), bytes_(bytes), gpu_(gpu) {}

  absl::StatusOr<v1::CheckReport> Run() {
    for (int axis = 0; axis < mesh_.matrix().axis_count(); ++axis) {
      MUSTER_RETURN_IF_ERROR(CheckAxis(axis));
    }
    MUSTER_ASSIGN_OR_RETURN(const auto faults, AllGatherStrings(everyone_, first_fault_));
    for (int rank = 0; rank < std::ssize(faults); ++rank) {
      if (faults[rank].empty()) continue;
      v1::CheckReport::Finding& finding = *report_.add_findings();
      finding.set_kind(finding.KIND_WRONG_RESULT);
      finding.add_ranks(rank);
      finding.set_detail(faults[rank]);
    }
    MUSTER_ASSIGN_OR_RETURN(const std::vector<Part> parts, MeasureParts());
    for (auto& finding : NameSlowParts(parts)) *report_.add_findings() = std::move(finding);
    MUSTER_RETURN_IF_ERROR(ReportSpeeds(parts));
    return report_;
  }

 private:
  std::string LabelOf(int axis) const {
    const std::string& name = mesh_.matrix().shape()[axis].name;
    return name.empty() ? std::to_string(axis) : name;
  }

  absl::Status CheckAxis(int axis) {
    MUSTER_ASSIGN_OR_RETURN(const Group group, mesh_.AlongPositions({axis}));
    const std::string label = LabelOf(axis);
    for (const Trial& trial : SmallTrials(group.size())) {
      MUSTER_RETURN_IF_ERROR(Verify(group, label, trial).status());
    }
    for (const Collective::Kind kind : kTimedKinds) {
      MUSTER_ASSIGN_OR_RETURN(*report_.add_timings(), Time(group, label, kind));
    }
    return absl::OkStatus();
  }

  // Notes a wrong result, and goes on.
  absl::StatusOr<Operation> Verify(const Group& group, const std::string& axis,
                                   const Trial& trial) {
    MUSTER_ASSIGN_OR_RETURN(Operation operation,
                            Operation::Prepare(group, trial.collective, trial.count, gpu_));
    FillInput(trial, group, operation);
    MUSTER_RETURN_IF_ERROR(operation.Run());
    const std::optional<std::string> fault = FindFault(trial, group, operation);
    if (fault && first_fault_.empty()) first_fault_ = absl::StrFormat("axis %s, %s", axis, *fault);
    report_.set_verified(report_.verified() + 1);
    return operation;
  }

  absl::StatusOr<double> SecondsPerTrial(const Group& group, const std::string& axis,
                                         const Trial& trial) {
    MUSTER_ASSIGN_OR_RETURN(const Operation operation, Verify(group, axis, trial));
    return TimeCollective(operation, world_.everyone());
  }

  absl::StatusOr<v1::CheckReport::Timing> Time(const Group& group, const std::string& axis,
                                               Collective::Kind kind) {
    v1::CheckReport::Timing timing;
    timing.set_axis(axis);
    timing.set_group_size(group.size());
    timing.set_kind(kind);
    MUSTER_ASSIGN_OR_RETURN(const double latency,
                            SecondsPerTrial(group, axis, EvenTrial(kind, group.size(), 0)));
    timing.set_latency_seconds(latency);
    if (kind == Collective::KIND_BARRIER) return timing;

    const Trial large = EvenTrial(kind, group.size(), bytes_);
    MUSTER_ASSIGN_OR_RETURN(const double seconds, SecondsPerTrial(group, axis, large));
    timing.set_bytes(large.count * sizeof(float));
    timing.set_algorithm_bandwidth(timing.bytes() / seconds);
    timing.set_bus_bandwidth(timing.algorithm_bandwidth() * BusFactor(kind, group.size()));
    return timing;
  }

  // Every rank's memory, and the links round each group's ring, in an order that no rank waits in.
  absl::StatusOr<std::vector<Part>> ListParts() {
    const Place here = {.named_host = world_.rank() - world_.local_rank(), .digest = HostDigest()};
    MUSTER_ASSIGN_OR_RETURN(const std::vector<Place> places, AllGatherValue(everyone_, here));
    std::vector<Part> parts;
    parts.reserve(world_.size());
    for (int rank = 0; rank < world_.size(); ++rank) parts.push_back({Part::kMemory, rank, rank});
    for (int axis = 0; axis < mesh_.matrix().axis_count(); ++axis) {
      MUSTER_ASSIGN_OR_RETURN(const auto groups, mesh_.matrix().AllGroupsAlong({&axis, 1}));
      for (const std::vector<int>& ring : groups) {
        const size_t links = ring.size() > 2 ? ring.size() : ring.size() - 1;
        // Even links share no rank, and so are measured at once. Then the odd ones.
        for (const size_t parity : {0, 1}) {
          for (size_t i = parity; i < links; i += 2) {
            const auto [a, b] = std::minmax(ring[i], ring[(i + 1) % ring.size()]);
            parts.push_back({KindOfLink(places[a], places[b], gpu_ != nullptr), a, b, axis});
          }
        }
      }
    }
    return parts;
  }

  // Its bytes per second if this rank is in it, and else 0.
  absl::StatusOr<double> Measure(const Part& part) {
    if (part.first != world_.rank() && part.second != world_.rank()) return 0;
    if (part.kind == Part::kMemory) {
      MUSTER_ASSIGN_OR_RETURN(const Group alone, mesh_.AlongPositions({}));
      return MeasureMemory(alone, bytes_, gpu_);
    }
    MUSTER_ASSIGN_OR_RETURN(const Group group, mesh_.AlongPositions({part.axis}));
    MUSTER_ASSIGN_OR_RETURN(const int peer,
                            group.ToGroupRank(part.first + part.second - world_.rank()));
    return MeasureLink(group, peer, bytes_, gpu_, world_.everyone());
  }

  absl::StatusOr<std::vector<Part>> MeasureParts() {
    MUSTER_ASSIGN_OR_RETURN(std::vector<Part> parts, ListParts());
    std::vector<double> speeds;
    for (const Part& part : parts) {
      MUSTER_ASSIGN_OR_RETURN(speeds.emplace_back(), Measure(part));
    }
    MUSTER_RETURN_IF_ERROR(world_.everyone().AllReduce(speeds, ReduceOp::kMax));
    for (size_t i = 0; i < parts.size(); ++i) parts[i].speed = speeds[i];

    // Parts that share cores or wires slow each other, which is no fault of either.
    std::vector<size_t> suspects = FindSlowParts(parts);
    suspects.resize(std::min(suspects.size(), kMaxRetrials));
    for (const size_t suspect : suspects) {
      MUSTER_ASSIGN_OR_RETURN(double speed, Measure(parts[suspect]));
      MUSTER_RETURN_IF_ERROR(world_.everyone().AllReduce(speed, ReduceOp::kMax));
      parts[suspect].speed = std::max(parts[suspect].speed, speed);
    }
    return parts;
  }

  absl::Status ReportSpeeds(const std::vector<Part>& parts) {
    const std::vector<double> shares = RelativeSpeeds(parts);
    std::map<std::pair<int, int>, size_t> positions;
    for (size_t i = 0; i < parts.size(); ++i) positions[{parts[i].first, parts[i].second}] = i;
    const auto add_row = [&](const std::string& axis, const std::vector<int>& peers) {
      v1::CheckReport::Speeds& row = *report_.add_speeds();
      row.set_axis(axis);
      for (int rank = 0; rank < world_.size(); ++rank) {
        const size_t part = positions.at(std::minmax(rank, peers[rank]));
        row.add_peers(peers[rank]);
        row.add_bytes_per_second(static_cast<float>(parts[part].speed));
        row.add_shares(static_cast<float>(shares[part]));
      }
    };

    std::vector<int> peers(world_.size());
    std::iota(peers.begin(), peers.end(), 0);
    add_row("", peers);
    for (int axis = 0; axis < mesh_.matrix().axis_count(); ++axis) {
      MUSTER_ASSIGN_OR_RETURN(const auto groups, mesh_.matrix().AllGroupsAlong({&axis, 1}));
      for (const std::vector<int>& ring : groups) {
        for (size_t i = 0; i < ring.size(); ++i) peers[ring[i]] = ring[(i + 1) % ring.size()];
      }
      if (groups.front().size() > 1) add_row(LabelOf(axis), peers);
    }
    return absl::OkStatus();
  }

  World& world_;
  const Mesh mesh_;
  Communicator& everyone_;  // In host memory.
  const int64_t bytes_;
  Gpu* const gpu_;
  v1::CheckReport report_;
  std::string first_fault_;
};

}  // namespace

absl::StatusOr<v1::CheckReport> CheckCluster(World& world, const v1::Task::Check& check, Gpu* gpu) {
  MUSTER_ASSIGN_OR_RETURN(Mesh mesh, world.CreateMesh("check", check.mesh()));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const everyone,
                          world.everyone().GetCommunicator(Memory::kHost));
  return ClusterCheck(world, std::move(mesh), *everyone, check.bytes(), gpu).Run();
}

}  // namespace muster
