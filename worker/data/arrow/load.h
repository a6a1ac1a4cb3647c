#pragma once

#include <absl/status/statusor.h>

#include "worker/data/arrow/interface.h"

namespace muster::arrow_module {

// Only the first call takes time. The module stays for as long as the process.
absl::StatusOr<const Entries*> Load();

}  // namespace muster::arrow_module
