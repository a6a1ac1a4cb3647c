#include "worker/data/text/layout.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "common/status.h"
#include "common/utf8.h"
#include "worker/data/text/libsvm.h"
#include "worker/data/text/preview.h"

namespace muster {
namespace {

using Cell = Preview::Cell;
using Row = Preview::Row;

// Under the right separator, a known name is a whole field; failing that, more of the text is
// numbers than under any other.
std::tuple<bool, size_t, size_t> Plausibility(const Preview& preview, const FileOptions& options) {
  const std::unordered_set<std::string_view> known(options.known_names.begin(),
                                                   options.known_names.end());
  bool has_known_name = false;
  size_t number_bytes = 0;
  size_t cells = 0;
  for (const Row& row : preview.rows) {
    if (row.cells.size() != preview.width || preview.width == 1) continue;
    cells += preview.width;
    for (const Cell& cell : row.cells) {
      if (cell.kind == Cell::kNumber) number_bytes += cell.text.size();
      if (cell.kind == Cell::kText) has_known_name |= known.contains(cell.text);
    }
  }
  return {has_known_name, number_bytes, cells};
}

// Spaces are also found inside words and dates, so they must line up a column of numbers.
bool SpacesSeparate(const Preview& preview) {
  std::vector<size_t> numbers(preview.width);
  for (const Row& row : preview.rows) {
    if (row.cells.size() != preview.width) continue;
    for (size_t i = 0; i < preview.width; ++i) numbers[i] += row.cells[i].kind == Cell::kNumber;
  }
  return preview.width > 1 && 2 * std::ranges::max(numbers) >= preview.rows.size();
}

Preview PreviewWithBestSeparator(std::string_view head, bool is_whole_file, Dialect dialect,
                                 const FileOptions& options) {
  Preview best(head, is_whole_file, dialect);
  for (const char separator : {'\t', ';', '|'}) {
    if (head.find(separator) == head.npos) continue;
    dialect.separator = separator;
    Preview other(head, is_whole_file, dialect);
    if (Plausibility(other, options) > Plausibility(best, options)) best = std::move(other);
  }
  if (best.width != 1 || std::ranges::count(options.known_names, best.rows[0].cells[0].text) > 0) {
    return best;
  }
  dialect.separator = ' ';
  Preview spaced(head, is_whole_file, dialect);
  return SpacesSeparate(spaced) ? std::move(spaced) : std::move(best);
}

// As in 1,234.
bool MayGroupThousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number[0] != '0' && number.size() == comma + 4 &&
         number.find_first_not_of("0123456789,") == number.npos;
}

char DetectDecimalMark(std::span<const Row> rows) {
  int64_t commas_less_points = 0;
  bool is_certain = false;
  for (const Row& row : rows) {
    for (const Cell& cell : row.cells) {
      if (cell.kind != Cell::kNumber) continue;
      if (cell.text.find(',') != std::string::npos) {
        ++commas_less_points;
        is_certain |= !MayGroupThousands(cell.text);
      } else if (cell.text.find('.') != std::string::npos) {
        --commas_less_points;
      }
    }
  }
  return is_certain && commas_less_points > 0 ? ',' : '.';
}

std::string DescribeFormat(const Dialect& dialect, bool has_header) {
  constexpr std::string_view kSeparators = ",\t;| ";
  constexpr std::array kNames = {"commas", "tabs", "semicolons", "bars", "spaces"};
  return absl::StrFormat(
      "text with %s between fields%s and %s header", kNames[kSeparators.find(dialect.separator)],
      dialect.decimal_mark == ',' ? ", decimal commas" : "", has_header ? "a" : "no");
}

bool IsEmptyColumn(std::span<const Row> rows, size_t column) {
  return std::ranges::all_of(rows, [&](const Row& row) {
    return column >= row.cells.size() || row.cells[column].text.empty();
  });
}

std::vector<std::string> ColumnNames(const Row& header, std::span<const Row> data, size_t width) {
  std::vector<std::string> names;
  names.reserve(width);
  for (const Cell& cell : header.cells) names.push_back(cell.text);
  if (names[0] == "#" && names.size() == width + 1) names.erase(names.begin());
  if (names[0].starts_with("# ")) names[0].erase(0, 2);  // As NumPy writes a header.
  // A separator may end the header but not the rows, or the rows but not the header.
  if (!data.empty() && names.size() > data[0].cells.size()) width = data[0].cells.size();
  while (names.size() > width && names.back().empty()) names.pop_back();
  while (names.size() < width && IsEmptyColumn(data, names.size())) names.emplace_back();
  for (size_t column = 1; column < names.size(); ++column) {
    if (!names[column].empty() || IsEmptyColumn(data, column)) continue;
    names[column] = Header::DefaultName(column);
  }
  return names;
}

}  // namespace

absl::StatusOr<TextLayout> DetectLayout(std::string_view head, bool is_whole_file,
                                        const FileOptions& options) {
  TextLayout layout;
  if (head.starts_with(kByteOrderMark)) {
    head.remove_prefix(kByteOrderMark.size());
    layout.data_offset = kByteOrderMark.size();
  }
  if (std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n')) {
    layout.dialect.newline = '\r';
  }
  if (DetectLibSvm(head, is_whole_file, layout)) return layout;
  const Preview preview = PreviewWithBestSeparator(head, is_whole_file, layout.dialect, options);
  layout.dialect = preview.dialect;
  if (preview.rows.empty()) {
    if (is_whole_file) return layout;
    return InvalidArgument("no row ends in the first %d bytes; is a quote left open?", head.size());
  }

  const Preamble preamble = FindPreamble(preview, options);
  const std::span<const Row> data = std::span(preview.rows).subspan(preamble.num_rows);
  layout.dialect.decimal_mark = DetectDecimalMark(data);
  layout.header.format = DescribeFormat(layout.dialect, preamble.ends_with_header);
  if (preamble.num_rows > 0) {
    const Row& last = preview.rows[preamble.num_rows - 1];
    if (!last.quote_problem.empty()) {
      return InvalidArgument("line %d: %s", last.line, last.quote_problem);
    }
    // Empty rows under a title belong to it, but under a header they may be data.
    const bool skips_gap = !preamble.ends_with_header && !data.empty();
    layout.data_offset += skips_gap ? data[0].offset : last.next_offset;
    layout.data_line = skips_gap ? data[0].line : last.next_line;
    if (preamble.ends_with_header) {
      layout.header.has_names = true;
      layout.header.names = ColumnNames(last, data, preview.width);
      return layout;
    }
  }
  for (size_t column = 0; column < preview.width; ++column) {
    layout.header.names.push_back(Header::DefaultName(column));
  }
  layout.header.last_may_be_padding = preview.width > 1 && IsEmptyColumn(data, preview.width - 1);
  return layout;
}

}  // namespace muster
