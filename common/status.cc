#include "common/status.h"

namespace muster {

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return Error(status.code(), "%s: %s", context, status.message());
}

}  // namespace muster
