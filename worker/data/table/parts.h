// The files of a table, each with the reader for its format.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/files/input_file.h"
#include "worker/data/formats/table_file.h"
#include "worker/data/table/tasks.h"

namespace muster {

struct TablePart {
  InputFile file;
  std::unique_ptr<TableFile> reader;
  int64_t num_rows = 0;        // Set by Table::Index.
  std::vector<int> positions;  // Set by Table::Match: where each of the schema's columns is.
};

// Called by every rank. Fails unless all have the same files, and those can be one table.
absl::StatusOr<std::vector<TablePart>> OpenParts(std::span<const InputFile> files,
                                                 const TableOptions& options);

}  // namespace muster
