// Tables of numbers as CSV.
#pragma once

#include <span>
#include <string>

namespace muster {

// The names stay text: none acts on a terminal, or is a formula to a spreadsheet.
std::string CsvHeader(std::span<const std::string> names);

// `columns` has all rows' values for one column, then for the next. Each is written in the fewest
// digits that read back exactly.
std::string CsvLines(std::span<const double> columns, size_t num_rows);

}  // namespace muster
