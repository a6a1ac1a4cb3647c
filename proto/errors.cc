#include "proto/errors.h"

#include <string>

#include "common/printable.h"
#include "proto/job.pb.h"

namespace muster {

v1::Error ToProto(const absl::Status& status) {
  constexpr size_t kMaxMessageBytes = 1500;
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(Printable(std::string(status.message().substr(0, kMaxMessageBytes))));
  return error;
}

absl::Status FromProto(const v1::Error& error) {
  return absl::Status(static_cast<absl::StatusCode>(error.code()), error.message());
}

bool IsInputError(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsNotFound(error);
}

bool BlamesPeer(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error);
}

}  // namespace muster
