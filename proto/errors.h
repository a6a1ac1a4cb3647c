// Errors in messages, and whom their codes blame.
#pragma once

#include <absl/status/status.h>

namespace muster {
namespace v1 {
class Error;
}  // namespace v1

// The message is made printable and cut to a length that gRPC's trailers can carry.
v1::Error ToProto(const absl::Status& status);
absl::Status FromProto(const v1::Error& error);

// Whether a job's error lies in its data or parameters, and not in a worker or the network.
bool IsInputError(const absl::Status& error);
// Whether an error may be only the echo of a fault in another rank.
bool BlamesPeer(const absl::Status& error);

}  // namespace muster
