// The first records of a text file, and which of them are titles, header and data.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "worker/data/text/records.h"

namespace muster {

struct Preview {
  struct Cell {
    enum Kind { kAbsent, kNumber, kText };

    std::string text;
    Kind kind = kAbsent;  // A number may have either decimal mark.
    double value = 0;
  };

  struct Row {
    std::vector<Cell> cells;
    std::string_view quote_problem;
    int64_t offset = 0;
    int64_t line = 0;
    int64_t next_offset = 0;  // Of what follows the row.
    int64_t next_line = 0;
  };

  // Unless `head` is the whole file, its last record may be cut short and is left out.
  Preview(std::string_view head, bool is_whole_file, const Dialect& dialect);

  Dialect dialect;
  std::vector<Row> rows;
  size_t width = 0;  // That of the rows that hold most of the cells.
};

// The rows above the data: titles and comments, and then perhaps a header.
struct Preamble {
  size_t num_rows = 0;
  bool ends_with_header = false;
};

// When in doubt a row counts as data, where a stray word is an error rather than a lost row.
Preamble FindPreamble(const Preview& preview, const FileOptions& options);

}  // namespace muster
