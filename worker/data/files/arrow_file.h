#pragma once

#include <memory>

#include <absl/status/statusor.h>
#include <arrow/io/type_fwd.h>

#include "worker/data/files/input_file.h"

namespace muster {

// A file's stored bytes for Arrow's readers, for one thread at a time.
absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForArrow(const InputFile& file,
                                                                          Access access);

}  // namespace muster
