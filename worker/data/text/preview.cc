#include "worker/data/text/preview.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace muster {
namespace {

using Cell = Preview::Cell;
using Row = Preview::Row;

constexpr size_t kMaxRows = 1000;

Cell MakeCell(std::string_view text) {
  const std::optional<double> value = ParseCell(text, text.find(',') == text.npos ? '.' : ',');
  if (!value) return {std::string(text), Cell::kText};
  return {std::string(text), std::isnan(*value) ? Cell::kAbsent : Cell::kNumber, *value};
}

size_t CountFilled(const Row& row) {
  return std::ranges::count_if(row.cells, [](const Cell& cell) { return !cell.text.empty(); });
}

bool IsComment(const Row& row) { return row.cells[0].text.starts_with('#'); }

// Judges rows by how they differ from the rest of their columns.
class RowJudge {
 public:
  enum Verdict { kUnclear, kData, kNames, kKnownNames };

  RowJudge(const Preview& preview, const FileOptions& options)
      : preview_(preview),
        expects_no_header_(options.expects_no_header),
        known_names_(options.known_names),
        known_(known_names_.begin(), known_names_.end()),
        columns_(preview.width) {
    for (const Row& row : preview.rows) {
      if (row.cells.size() != preview.width) continue;
      for (size_t i = 0; i < preview.width; ++i) {
        const Cell& cell = row.cells[i];
        columns_[i].numbers += cell.kind == Cell::kNumber;
        columns_[i].words += cell.kind == Cell::kText;
        if (cell.kind == Cell::kText) ++columns_[i].word_counts[cell.text];
        columns_[i].fractions += cell.value != std::floor(cell.value) && cell.kind == Cell::kNumber;
      }
    }
    has_numbers_ = std::ranges::any_of(columns_, &ColumnCounts::is_numeric);
  }

  Verdict Judge(const Row& row) const {
    if (HasKnownName(row) || RepeatsKnownNames(row)) return kKnownNames;
    if (row.cells.size() == preview_.width && !has_numbers_) return JudgeAmongWords(row);
    size_t numbers = 0;
    size_t odd_words = 0;  // Words where the other rows have numbers.
    const bool is_aligned = row.cells.size() == preview_.width;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      numbers += row.cells[i].kind == Cell::kNumber;
      odd_words += row.cells[i].kind == Cell::kText && (!is_aligned || columns_[i].is_numeric());
    }
    if (odd_words > numbers || (is_aligned && CountsColumns(row, odd_words > 0))) return kNames;
    return numbers > odd_words && !(IsComment(row) && !is_aligned) ? kData : kUnclear;
  }

 private:
  struct ColumnCounts {
    int numbers = 0;
    int words = 0;
    int fractions = 0;
    std::unordered_map<std::string_view, int> word_counts;

    bool is_numeric() const { return numbers > 0 && numbers >= words; }
  };

  // Categories recur in their columns, and names do not.
  Verdict JudgeAmongWords(const Row& row) const {
    if (CountFilled(row) == 0) return kUnclear;
    const auto recurs = [&](size_t i) {
      const Cell& cell = row.cells[i];
      return cell.kind == Cell::kText && columns_[i].word_counts.at(cell.text) > 1;
    };
    size_t recurring = 0;
    size_t odd = 0;
    for (size_t i = 0; i < preview_.width; ++i) {
      const bool has_categories = 2 * std::ssize(columns_[i].word_counts) <= columns_[i].words;
      recurring += recurs(i);
      odd += !recurs(i) && has_categories && row.cells[i].kind != Cell::kAbsent;
    }
    return recurring > odd || expects_no_header_ ? kData : kNames;
  }

  // A known name that is not just a common value of its column, as "y" is among "y" and "n".
  bool HasKnownName(const Row& row) const {
    if (row.cells.size() != preview_.width) return false;
    for (size_t i = 0; i < preview_.width; ++i) {
      const Cell& cell = row.cells[i];
      if (cell.kind != Cell::kText || !known_.contains(cell.text)) continue;
      if (columns_[i].is_numeric() || columns_[i].word_counts.at(cell.text) == 1) return true;
    }
    return false;
  }

  // All the known names in order, or all but one, even if they are numbers.
  bool RepeatsKnownNames(const Row& row) const {
    if (row.cells.size() < 3 || row.cells.size() + 1 < known_names_.size()) return false;
    size_t matched = 0;
    for (const std::string& name : known_names_) {
      matched += matched < row.cells.size() && row.cells[matched].text == name;
    }
    return matched == row.cells.size();
  }

  // Names such as 2019, 2020, 2021 beside a word, or the 0, 1, 2 of a data frame without names.
  bool CountsColumns(const Row& row, bool has_odd_word) const {
    std::vector<double> numbers;
    bool above_fractions = true;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].kind != Cell::kNumber) continue;
      if (!numbers.empty() && row.cells[i].value != numbers.back() + 1) return false;
      if (row.cells[i].text.find_first_not_of("0123456789") != std::string::npos) return false;
      numbers.push_back(row.cells[i].value);
      above_fractions &= columns_[i].fractions > 0 || i == 0 || i + 1 == row.cells.size();
    }
    if (numbers.size() < 3) return false;
    return has_odd_word || (numbers[0] == 0 && (above_fractions || numbers.size() >= 6));
  }

  const Preview& preview_;
  bool expects_no_header_;
  std::span<const std::string> known_names_;
  std::unordered_set<std::string_view> known_;
  std::vector<ColumnCounts> columns_;
  bool has_numbers_ = false;
};

}  // namespace

Preview::Preview(std::string_view head, bool is_whole_file, const Dialect& dialect)
    : dialect(dialect) {
  RecordReader records(head, 1, dialect);
  std::string unescaped;
  std::map<size_t, size_t> cells_by_width;
  while (rows.size() < kMaxRows) {
    const std::optional<Record> record = records.Next();
    if (!record || (records.rest().empty() && !is_whole_file)) break;
    Row& row = rows.emplace_back(Row{.offset = record->text.data() - head.data(),
                                     .line = record->line,
                                     .next_offset = records.rest().data() - head.data(),
                                     .next_line = records.line()});
    row.cells.reserve(width);
    FieldReader fields(record->text, dialect, unescaped);
    while (const auto field = fields.Next()) row.cells.push_back(MakeCell(*field));
    row.quote_problem = fields.quote_problem();
    if (!row.quote_problem.empty()) row.cells.push_back({"\"", Cell::kText});
    const size_t cells = cells_by_width[row.cells.size()] += row.cells.size();
    if (cells > cells_by_width[width]) width = row.cells.size();
  }
}

Preamble FindPreamble(const Preview& preview, const FileOptions& options) {
  const RowJudge judge(preview, options);
  // The header is the first of the most convincing rows above the data.
  std::optional<size_t> header;
  std::tuple<bool, bool, size_t> best;
  size_t num_titles = 0;
  for (size_t i = 0; i < preview.rows.size(); ++i) {
    const Row& row = preview.rows[i];
    const RowJudge::Verdict verdict = judge.Judge(row);
    if (verdict == RowJudge::kData) break;
    const bool fits = row.cells.size() == preview.width;
    const size_t filled = CountFilled(row);
    const bool is_lone = filled == 1 && preview.width > (fits ? 2 : 1);
    if (row.quote_problem.empty() && verdict != RowJudge::kKnownNames &&
        (fits ? is_lone && verdict == RowJudge::kNames : is_lone || IsComment(row))) {
      num_titles += num_titles == i;
      continue;
    }
    const std::tuple rank(verdict == RowJudge::kKnownNames, fits,
                          std::min(filled, preview.width / 2 + 1));
    if (verdict != RowJudge::kUnclear && (!header || rank > best)) {
      header = i;
      best = rank;
    }
  }
  return header ? Preamble{*header + 1, true} : Preamble{num_titles, false};
}

}  // namespace muster
