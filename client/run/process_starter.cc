#include "client/run/process_starter.h"

#include <csignal>
#include <utility>

#include "client/run/variables.h"
#include "common/status.h"

namespace muster::run {

absl::Status ProcessStarter::FillReserve() {
  if (!options_.preloads || (reserve_ && !reserve_->outcome())) return absl::OkStatus();
  reserve_ = NewProcesses();
  for (int local_rank = 0; local_rank < options_.per_node; ++local_rank) {
    MUSTER_RETURN_IF_ERROR(reserve_->Start(std::nullopt, LastingVariables(options_, local_rank)));
  }
  return absl::OkStatus();
}

absl::Status ProcessStarter::Start(const Plan& plan, uint64_t epoch,
                                   std::unique_ptr<RankProcesses>& processes) {
  MUSTER_RETURN_IF_ERROR(FillReserve());
  processes = options_.preloads ? std::move(reserve_) : NewProcesses();
  for (int local_rank = 0; local_rank < options_.per_node; ++local_rank) {
    const int rank = plan.first_rank + local_rank;
    const Variables variables = VariablesOfRank(options_, plan, epoch, local_rank);
    if (options_.preloads) {
      processes->Release(rank, variables);
    } else {
      MUSTER_RETURN_IF_ERROR(processes->Start(rank, variables));
    }
  }
  return FillReserve();
}

absl::Status ProcessStarter::KillReserve() {
  if (!reserve_) return absl::OkStatus();
  const std::unique_ptr<RankProcesses> unused = std::move(reserve_);
  unused->BeginStop(SIGKILL, Duration::zero());
  return unused->FinishStop();
}

std::unique_ptr<RankProcesses> ProcessStarter::NewProcesses() const {
  return std::make_unique<RankProcesses>(options_.command, options_.per_node, options_.prefix);
}

}  // namespace muster::run
