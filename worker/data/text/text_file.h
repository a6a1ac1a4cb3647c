// CSV, TSV and their relatives, and LibSVM.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/data/files/input_file.h"
#include "worker/data/formats/table_file.h"

namespace muster {

absl::StatusOr<std::unique_ptr<TableFile>> OpenTextFile(const InputFile& file,
                                                        const FileOptions& options);

}  // namespace muster
