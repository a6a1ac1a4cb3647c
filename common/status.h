// Making, annotating and passing on absl::Status.
#pragma once

#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_format.h>

namespace muster {

// An error with a printf-style message.
template <typename... Args>
absl::Status Error(absl::StatusCode code, const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
  return absl::Status(code, absl::StrFormat(format, args...));
}

template <typename... Args>
absl::Status InvalidArgument(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, args...);
}

// The same code with the message "context: message". OK stays OK.
absl::Status Annotate(const absl::Status& status, std::string_view context);

}  // namespace muster

#define MUSTER_RETURN_IF_ERROR(...)                                        \
  do {                                                                     \
    if (absl::Status muster_status = (__VA_ARGS__); !muster_status.ok()) { \
      return muster_status;                                                \
    }                                                                      \
  } while (false)

// MUSTER_ASSIGN_OR_RETURN(auto value, FunctionReturningStatusOr());
#define MUSTER_ASSIGN_OR_RETURN(target, ...) \
  MUSTER_ASSIGN_VIA(MUSTER_JOIN(muster_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define MUSTER_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result.ok()) return result.status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define MUSTER_JOIN(a, b) MUSTER_JOIN_EXPANDED(a, b)
#define MUSTER_JOIN_EXPANDED(a, b) a##b
