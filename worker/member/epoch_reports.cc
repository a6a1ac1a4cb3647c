#include "worker/member/epoch_reports.h"

#include <utility>

#include "proto/errors.h"

namespace muster {

absl::Status ReportFailure(Session& session, const Epoch& epoch, const absl::Status& error,
                           absl::Duration timeout) {
  v1::Request request;
  *request.mutable_failure() = ToProto(error);
  return session.Call(epoch, std::move(request), timeout).status();
}

absl::Status ReportReady(Session& session, const Epoch& epoch, absl::Duration timeout) {
  v1::Request request;
  request.mutable_ready();
  const absl::Status acknowledged = session.Call(epoch, std::move(request), timeout).status();
  // ABORTED answers a repeated request when the first has already led to the next epoch.
  return absl::IsAborted(acknowledged) ? absl::OkStatus() : acknowledged;
}

}  // namespace muster
