#pragma once

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>

#include "client/run/node_options.h"
#include "client/run/rank_processes.h"
#include "client/run/roll_call.h"

namespace muster::run {

// Starts each attempt's processes. With preloading, it keeps the next attempt's waiting in reserve.
class ProcessStarter {
 public:
  // `options` must outlive it.
  explicit ProcessStarter(const NodeOptions& options) : options_(options) {}

  // With preloading, makes sure that the reserve is there and has not failed.
  absl::Status FillReserve();
  // Sets `processes` even if only some could be started, so that the caller can stop those.
  absl::Status Start(const Plan& plan, uint64_t epoch, std::unique_ptr<RankProcesses>& processes);
  absl::Status KillReserve();

 private:
  std::unique_ptr<RankProcesses> NewProcesses() const;

  const NodeOptions& options_;
  std::unique_ptr<RankProcesses> reserve_;
};

}  // namespace muster::run
