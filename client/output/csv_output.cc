#include "client/output/csv_output.h"

#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "common/printable.h"

namespace muster {
namespace {

bool IsFormula(std::string_view text) {
  const size_t start = text.find_first_not_of(' ');
  if (start == text.npos || text.find_first_of("=+-@") != start) return false;
  double number = 0;
  return !absl::ascii_isdigit(text.back()) || !absl::SimpleAtod(std::string(text), &number);
}

std::string Field(std::string_view name) {
  std::string text = Printable(name);
  if (IsFormula(text)) text.insert(0, "'");
  if (!text.empty() && text.find_first_of(",;\"") == text.npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace

std::string CsvHeader(std::span<const std::string> names) {
  std::string line;
  for (const std::string& name : names) line.append(Field(name)) += ',';
  line.back() = '\n';
  return line;
}

std::string CsvLines(std::span<const double> columns, size_t num_rows) {
  std::string lines;
  std::array<char, 32> digits;
  for (size_t row = 0; row < num_rows; ++row) {
    for (size_t i = row; i < columns.size(); i += num_rows) {
      lines.append(digits.data(), std::to_chars(digits.begin(), digits.end(), columns[i]).ptr);
      lines += ',';
    }
    lines.back() = '\n';
  }
  return lines;
}

}  // namespace muster
