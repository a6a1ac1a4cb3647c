#pragma once

#include <string>
#include <vector>

namespace muster {

using Row = std::vector<std::string>;

// Prints aligned columns on standard output. The first row is the header.
void PrintTable(std::vector<Row> rows);

}  // namespace muster
