#include "worker/daemon/tasks/speed.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "common/clock.h"
#include "common/status.h"
#include "worker/daemon/tasks/verify.h"

namespace muster {
namespace {

using v1::Collective;

constexpr double kCollectiveSeconds = 0.02;
// Long enough to take in a whole period of Linux's CPU throttling.
constexpr double kPartSeconds = 0.1;

// Seconds for one pass over the operations. `agree` replaces a time by the longest among the ranks
// that take part, so that they choose the same batches.
absl::StatusOr<double> Time(const std::vector<const Operation*>& operations, double least_seconds,
                            const std::function<absl::Status(double&)>& agree) {
  double seconds = 0;
  MUSTER_RETURN_IF_ERROR(agree(seconds));  // Starts them together.
  for (int64_t passes = 1;;) {
    const Instant start = Now();
    for (int64_t pass = 0; pass < passes; ++pass) {
      for (const Operation* operation : operations) MUSTER_RETURN_IF_ERROR(operation->Start());
    }
    MUSTER_RETURN_IF_ERROR(operations.front()->Wait());
    seconds = ToSeconds(Now() - start);
    MUSTER_RETURN_IF_ERROR(agree(seconds));
    if (seconds >= least_seconds) return seconds / passes;
    passes = std::ceil(passes * std::min(1.3 * least_seconds / seconds, 20.0));
  }
}

// Runs it once, for the first use of a link may include connecting.
absl::StatusOr<Operation> WarmUp(const Group& group, const Trial& trial, Gpu* gpu) {
  MUSTER_ASSIGN_OR_RETURN(Operation operation,
                          Operation::Prepare(group, trial.collective, trial.count, gpu));
  MUSTER_RETURN_IF_ERROR(operation.Run());
  return operation;
}

}  // namespace

absl::StatusOr<double> TimeCollective(const Operation& operation, const Group& everyone) {
  return Time({&operation}, kCollectiveSeconds,
              [&](double& seconds) { return everyone.AllReduce(seconds, ReduceOp::kMax); });
}

absl::StatusOr<double> MeasureMemory(const Group& alone, int64_t bytes, Gpu* gpu) {
  MUSTER_ASSIGN_OR_RETURN(const Operation copy,
                          WarmUp(alone, EvenTrial(Collective::KIND_ALL_GATHER, 1, bytes), gpu));
  MUSTER_ASSIGN_OR_RETURN(const double seconds,
                          Time({&copy}, kPartSeconds, [](double&) { return absl::OkStatus(); }));
  return bytes / seconds;
}

absl::StatusOr<double> MeasureLink(const Group& group, int peer, int64_t bytes, Gpu* gpu,
                                   const Group& everyone) {
  const auto prepare = [&](int from, int to) {
    Trial trial = EvenTrial(Collective::KIND_SEND, group.size(), bytes);
    trial.collective.set_root(from);
    trial.collective.set_peer(to);
    return WarmUp(group, trial, gpu);
  };
  const int low = std::min(group.rank(), peer);
  const int high = std::max(group.rank(), peer);
  MUSTER_ASSIGN_OR_RETURN(const Operation out, prepare(low, high));
  MUSTER_ASSIGN_OR_RETURN(const Operation back, prepare(high, low));

  const auto agree = [&, other = group.ranks()[peer]](double& seconds) {
    double theirs = 0;
    MUSTER_RETURN_IF_ERROR(everyone.SendReceive(seconds, other, theirs, other));
    seconds = std::max(seconds, theirs);
    return absl::OkStatus();
  };
  MUSTER_ASSIGN_OR_RETURN(const double seconds, Time({&out, &back}, kPartSeconds, agree));
  return 2 * bytes / seconds;
}

}  // namespace muster
