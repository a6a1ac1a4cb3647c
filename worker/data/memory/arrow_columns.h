// Columns from any library that speaks Arrow's C interfaces, whatever its version.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/memory/column.h"

struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

namespace muster {

// A table's columns with their names, or an array as one column with none.
struct ArrowColumns {
  std::vector<std::string> names;
  std::vector<SharedColumn> columns;
};

// Both take over what they are given, and copy no values.
absl::StatusOr<ArrowColumns> ImportArrow(ArrowArrayStream* stream);
absl::StatusOr<ArrowColumns> ImportArrow(ArrowSchema* schema, ArrowArray* array);

}  // namespace muster
