#pragma once

#include <string_view>

#include <absl/status/status.h>

#include "common/clock.h"
#include "worker/member/session.h"

namespace muster {

// Tells the coordinator how a rank's job goes. The calls that wait do so for as long as the
// coordinator is away.
class JobReporter {
 public:
  JobReporter(Session& session, const Epoch& epoch) : session_(session), epoch_(epoch) {}

  // Never blocks, and drops a report that follows the one before too closely.
  void PostProgress(const v1::Progress& progress);
  absl::Status SendResult(const v1::Progress& progress, std::string_view model);
  // Does nothing if the epoch is already over.
  void SendFailure(const absl::Status& error);

 private:
  absl::Status Send(v1::Request request);

  Session& session_;
  const Epoch& epoch_;
  Instant next_progress_ = Instant::min();
};

}  // namespace muster
