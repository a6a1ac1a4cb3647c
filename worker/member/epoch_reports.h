// What a member of any kind tells the coordinator about its epoch.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "worker/member/session.h"

namespace muster {

// Fails if the epoch is already over.
absl::Status ReportFailure(Session& session, const Epoch& epoch, const absl::Status& error,
                           absl::Duration timeout);

// Says that the member has let go of the epoch, and can take part in another.
absl::Status ReportReady(Session& session, const Epoch& epoch, absl::Duration timeout);

}  // namespace muster
