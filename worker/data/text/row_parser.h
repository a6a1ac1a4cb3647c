// Records to columns of values.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "worker/data/formats/table_file.h"
#include "worker/data/text/layout.h"
#include "worker/data/text/records.h"

namespace muster {

// Collects some columns of some rows of a block. Its arguments must outlive it.
class RowParser {
 public:
  RowParser(const std::string& path, const TextLayout& layout, std::span<const Column> columns,
            const RowSet& rows, Scratch& scratch);

  // Takes `record` as rows[index]. An error names its line and column.
  absl::Status Parse(const Record& record, int64_t index);

  // Once every row is parsed.
  void Deliver(const Sinks& sinks) const;

 private:
  struct Target {
    int position;
    int gap;     // The number of unwanted fields before it.
    int column;  // Among those asked for.
    bool keeps_numbers;
    double* values;
  };

  absl::Status Refuse(const Record& record, std::string_view field, const Target& target) const;
  // Fails if the record is badly quoted or has the wrong number of fields.
  absl::Status CheckShape(const Record& record) const;
  std::string Place(const Record& record, int position) const;

  const std::string& path_;
  const TextLayout& layout_;
  int64_t num_rows_;
  std::vector<Target> targets_;  // In file order.
  int last_gap_ = 0;
  std::vector<CellReader> readers_;  // By Target::column.
  std::string unescaped_;
};

}  // namespace muster
