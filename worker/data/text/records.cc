#include "worker/data/text/records.h"

#include <algorithm>

namespace muster {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string_view TakeLine(std::string_view& text, const Dialect& dialect) {
  std::string_view line = text.substr(0, text.find(dialect.newline));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool IsBlank(std::string_view line, const Dialect& dialect) {
  const auto first = std::ranges::find_if_not(line, [&](char c) {
    return dialect.IsPadding(c) || (c == dialect.separator && !dialect.keeps_empty_rows);
  });
  return first == line.end() || (dialect.is_libsvm && *first == '#');
}

bool HasQuotes(std::string_view text, const Dialect& dialect) {
  return !dialect.is_libsvm && text.find('"') != kNone;
}

std::string_view Trim(std::string_view text, const Dialect& dialect) {
  while (!text.empty() && dialect.IsPadding(text.front())) text.remove_prefix(1);
  while (!text.empty() && dialect.IsPadding(text.back())) text.remove_suffix(1);
  return text;
}

// The first quote at or after `from` that is not one of a pair.
size_t FindClosingQuote(std::string_view text, size_t from) {
  size_t quote = text.find('"', from);
  while (quote != kNone && text.substr(quote + 1).starts_with('"')) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

size_t FindOpeningQuote(std::string_view line, size_t from, const Dialect& dialect) {
  for (size_t quote = line.find('"', from); quote != kNone; quote = line.find('"', quote + 1)) {
    size_t start = quote;
    while (start > 0 && line[start - 1] != dialect.separator && dialect.IsPadding(line[start - 1]))
      --start;
    if (start == 0 || line[start - 1] == dialect.separator) return quote;
  }
  return kNone;
}

bool EndsInQuotes(std::string_view line, bool in_quotes, const Dialect& dialect) {
  for (size_t from = 0;; in_quotes = !in_quotes) {
    const size_t quote =
        in_quotes ? FindClosingQuote(line, from) : FindOpeningQuote(line, from, dialect);
    if (quote == kNone) return in_quotes;
    from = quote + 1;
  }
}

}  // namespace

ChunkSummary ScanLines(std::string_view lines, int64_t offset, const Dialect& dialect) {
  ChunkSummary summary;
  summary.records[1].ends_in_quotes = true;
  const bool has_quotes = HasQuotes(lines, dialect);
  for (std::string_view rest = lines; !rest.empty(); ++summary.num_lines) {
    const std::string_view line = TakeLine(rest, dialect);
    for (ChunkSummary::Records& records : summary.records) {
      if (records.ends_in_quotes || IsBlank(line, dialect) || records.count++ > 0) continue;
      records.first_offset = offset + (line.data() - lines.data());
      records.first_line = summary.num_lines;
    }
    if (!has_quotes) continue;
    bool& first = summary.records[0].ends_in_quotes;
    bool& second = summary.records[1].ends_in_quotes;
    const bool agreed = first == second;
    first = EndsInQuotes(line, first, dialect);
    second = agreed ? first : EndsInQuotes(line, second, dialect);
  }
  return summary;
}

RecordReader::RecordReader(std::string_view text, int64_t first_line, const Dialect& dialect)
    : dialect_(dialect), rest_(text), line_(first_line), has_quotes_(HasQuotes(text, dialect)) {}

std::optional<Record> RecordReader::Next() {
  while (!rest_.empty()) {
    const int64_t first_line = line_++;
    const std::string_view first = TakeLine(rest_, dialect_);
    if (IsBlank(first, dialect_)) continue;
    std::string_view last = first;
    for (bool open = has_quotes_ && EndsInQuotes(first, false, dialect_); open && !rest_.empty();) {
      last = TakeLine(rest_, dialect_);
      open = EndsInQuotes(last, true, dialect_);
      ++line_;
    }
    return Record{{first.begin(), last.end()}, first_line};
  }
  return std::nullopt;
}

std::optional<std::string_view> FieldReader::Next() {
  if (done_) return std::nullopt;
  while (next_ != end_ && dialect_.IsPadding(*next_)) ++next_;
  if (next_ != end_ && *next_ == '"') return NextQuoted();
  const std::string_view field(next_, std::find(next_, end_, dialect_.separator));
  EndFieldAt(field.end());
  return Trim(field, dialect_);
}

std::optional<std::string_view> FieldReader::NextQuoted() {
  const std::string_view rest(next_ + 1, end_);
  const size_t closing = FindClosingQuote(rest, 0);
  if (closing == kNone) {
    quote_problem_ = "a quote is opened and never closed";
    return std::nullopt;
  }
  const char* stop = rest.begin() + closing + 1;
  while (stop != end_ && *stop != dialect_.separator && dialect_.IsPadding(*stop)) ++stop;
  if (stop != end_ && *stop != dialect_.separator) {
    quote_problem_ =
        "text follows a closing quote; a quote is left open, or one inside quotes is "
        "not doubled";
    return std::nullopt;
  }
  EndFieldAt(stop);
  const std::string_view field = Trim(rest.substr(0, closing), dialect_);
  if (field.find('"') == kNone) return field;
  unescaped_.clear();
  for (size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) unescaped_ += field[i];
  return unescaped_;
}

bool FieldReader::Skip(int count) {
  // Long stretches without quotes are crossed by a loop that the compiler vectorises.
  constexpr int kStride = 64;
  const char* stretch = next_;
  int passed = 0;
  const bool can_count = dialect_.separator != ' ';
  for (; can_count && count - passed > kStride && end_ - stretch >= kStride; stretch += kStride) {
    uint8_t separators = 0;
    uint8_t quotes = 0;
    for (int i = 0; i < kStride; ++i) {
      separators += stretch[i] == dialect_.separator;
      quotes += stretch[i] == '"';
    }
    if (quotes > 0) break;
    passed += separators;
  }
  if (passed > 0) {
    while (stretch[-1] != dialect_.separator) --stretch;
    next_ = stretch;
  }
  for (; passed < count; ++passed) {
    if (!Next()) return false;
  }
  return true;
}

}  // namespace muster
