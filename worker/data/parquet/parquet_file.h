// Parquet files, through Arrow's Parquet library.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "worker/data/files/input_file.h"
#include "worker/data/formats/table_file.h"

namespace muster {

absl::StatusOr<std::unique_ptr<TableFile>> OpenParquetFile(const InputFile& file);

}  // namespace muster
