#pragma once

#include <absl/status/statusor.h>

#include "worker/data/arrow/interface.h"
#include "worker/data/files/input_file.h"

namespace muster {

// The bytes of a file, which must outlive the result.
absl::StatusOr<arrow_module::Source> OpenForArrow(const InputFile& file, Access access);

}  // namespace muster
