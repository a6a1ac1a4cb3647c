// absl::Status as Python's exceptions.
#pragma once

#include <utility>

#include <absl/status/statusor.h>

namespace muster::python {

// Unless OK, throws what Python sees as ValueError (INVALID_ARGUMENT, OUT_OF_RANGE), TimeoutError
// (DEADLINE_EXCEEDED), PermissionError (PERMISSION_DENIED, UNAUTHENTICATED) or else muster.Error,
// whose `code` names the status code. Needs no GIL.
void RaiseIfError(const absl::Status& status);

// Throws what a handler raises, such as KeyboardInterrupt. Needs the GIL.
void RunSignalHandlers();

template <typename T>
T ValueOrRaise(absl::StatusOr<T> result) {
  RaiseIfError(result.status());
  return *std::move(result);
}

}  // namespace muster::python
