// Paths in object storage: s3://BUCKET/KEY.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster {

inline constexpr std::string_view kS3Scheme = "s3://";

// Whether a path starts with any SCHEME://, and so is no local one.
bool IsUrl(std::string_view path);

// The path less a closing slash. The key is literal, with no escapes. INVALID_ARGUMENT for another
// scheme, for credentials or options, which no message repeats, and for a key that a store might
// take for another.
absl::StatusOr<std::string> ParseObjectPath(std::string_view path);

// INVALID_ARGUMENT unless a path means the same to every worker: an absolute one, or an object's.
absl::Status CheckSharedPath(std::string_view path);

}  // namespace muster
