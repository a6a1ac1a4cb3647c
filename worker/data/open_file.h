// Choosing the reader for a file.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/data/files/input_file.h"
#include "worker/data/table_file.h"

namespace muster {

// Goes by the first bytes, not by the name.
absl::StatusOr<std::unique_ptr<TableFile>> OpenTableFile(const InputFile& file,
                                                         const FileOptions& options);

}  // namespace muster
